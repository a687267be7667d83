//! Shares out this process's GPUs among the running tasks.

use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::load::kinds::GPUS;

/// The devices that we were given, or else all that the machine has, by the names that CUDA takes.
static VISIBLE: LazyLock<Vec<String>> = LazyLock::new(|| match given() {
    Some(list) => {
        // CUDA stops reading at an invalid entry, and -1 is the usual one.
        let is_device = |name: &&str| !name.is_empty() && !name.starts_with('-');
        let names = list.split(',').map(str::trim).take_while(is_device);
        names.map(str::to_owned).collect()
    }
    None => {
        let listing = Command::new("nvidia-smi").arg("--list-gpus").output();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let lines = listing.split(|&byte| byte == b'\n');
        let count = lines.filter(|line| line.starts_with(b"GPU ")).count();
        (0..count).map(|number| number.to_string()).collect()
    }
});

/// This process's own list of devices, if it has one.
pub fn given() -> Option<String> {
    std::env::var(GPUS).ok()
}

#[derive(Default)]
pub struct Gpus {
    /// The place among the visible devices of the only one to use.
    only: Option<usize>,
    /// A place for each use of a device.
    in_use: Mutex<Vec<usize>>,
}

/// Devices that one task holds until this is dropped.
pub struct Lease<'a> {
    gpus: &'a Gpus,
    /// Among the visible devices.
    pub places: Vec<usize>,
}

impl Gpus {
    pub fn new(only: Option<usize>) -> Self {
        Self {
            only,
            ..Self::default()
        }
    }

    pub fn count(&self) -> usize {
        self.places().len()
    }

    /// The `count` least used devices, or all if there are fewer. The queue sees to it that they
    /// are shared only if the user asked for more slots than devices.
    pub fn lease(&self, count: usize) -> Lease<'_> {
        let mut places = if count > 0 { self.places() } else { Vec::new() };
        let mut in_use = self.in_use.lock().expect("counting cannot panic");
        places.sort_by_key(|place| in_use.iter().filter(|used| *used == place).count());
        places.truncate(count);
        places.sort();
        in_use.extend(&places);
        Lease { gpus: self, places }
    }

    fn places(&self) -> Vec<usize> {
        match self.only {
            Some(place) => vec![place],
            None => (0..VISIBLE.len()).collect(),
        }
    }
}

impl Lease<'_> {
    /// As a value for `CUDA_VISIBLE_DEVICES`. `None` if we know of no device.
    pub fn list(&self) -> Option<String> {
        let name = |&place: &usize| VISIBLE.get(place).cloned().unwrap_or(place.to_string());
        let names = Vec::from_iter(self.places.iter().map(name));
        (!names.is_empty()).then(|| names.join(","))
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut in_use = self.gpus.in_use.lock().expect("counting cannot panic");
        for place in &self.places {
            let index = in_use.iter().position(|used| used == place);
            in_use.swap_remove(index.expect("leasing added it"));
        }
    }
}
