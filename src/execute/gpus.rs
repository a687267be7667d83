//! Shares out this process's GPUs among the running tasks.

use std::process::Command;
use std::sync::{LazyLock, Mutex};

use anyhow::Result;

use crate::load::kinds::{GPUS, open_gpu};

/// How the name of a part of a card starts, which is used as a device of its own.
const MIG: &str = "MIG-";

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
        devices_in(&String::from_utf8_lossy(&listing))
    }
});

/// `listing` has a line for each card, and below it one for each of its MIG instances. Each line
/// ends with `(UUID: name)`.
fn devices_in(listing: &str) -> Vec<String> {
    let is_instance = |line: &str| line.starts_with("MIG ");
    let lines = listing.lines().map(str::trim);
    let lines = Vec::from_iter(lines.filter(|line| line.starts_with("GPU ") || is_instance(line)));
    if !lines.iter().any(|line| is_instance(line)) {
        return (0..lines.len()).map(|number| number.to_string()).collect();
    }
    // CUDA does not number instances, and a card that has any cannot be used whole.
    let is_split = |place: usize| {
        !is_instance(lines[place]) && lines.get(place + 1).is_some_and(|next| is_instance(next))
    };
    let name = |place: usize| {
        let (_, name) = lines[place].rsplit_once("UUID: ")?;
        Some(name.trim_end_matches(')').to_owned())
    };
    let usable = (0..lines.len()).filter(|&place| !is_split(place));
    usable.filter_map(name).collect()
}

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

    /// Fails, saying why, unless a built-in stage can use each device that it might be given.
    pub fn check(&self) -> Result<()> {
        let mut numbers = Vec::from_iter(self.places().into_iter().map(|it| self.number(it)));
        numbers.extend(numbers.is_empty().then_some(0));
        numbers.dedup();
        for number in numbers {
            open_gpu(number)?;
            #[cfg(feature = "cuda")]
            try_kernels(number)?;
        }
        Ok(())
    }

    /// What CUDA calls a device within this process. A process can count on only one MIG instance.
    pub fn number(&self, place: usize) -> usize {
        let has_instances = || VISIBLE.iter().any(|name| name.starts_with(MIG));
        if self.only.is_none() && has_instances() {
            0
        } else {
            place
        }
    }

    fn places(&self) -> Vec<usize> {
        match self.only {
            Some(place) => vec![place],
            None => (0..VISIBLE.len()).collect(),
        }
    }
}

/// A device opens even if the build is for a newer card or a newer driver. Only a kernel shows that.
#[cfg(feature = "cuda")]
fn try_kernels(number: usize) -> Result<()> {
    use anyhow::Context;
    use candle_core::{Device, Tensor};

    let compute = || {
        let square = Tensor::new(&[[1.0_f64, 2.0], [3.0, 4.0]], &Device::new_cuda(number)?)?;
        square.tanh()?.matmul(&square)?.to_vec2::<f64>()
    };
    compute().map(drop).with_context(|| {
        format!(
            "GPU {number} cannot run the kernels of this build; build respline with a \
             `CUDA_COMPUTE_CAP` that suits the card, and a toolkit that is no newer than the driver"
        )
    })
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
