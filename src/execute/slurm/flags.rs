//! A site's arguments for `sbatch`, in any of the ways that it takes them.

use crate::problem::Problem;

/// Variables that `sbatch` takes for flags. Each is made a flag, so that it can be left out.
pub const VARIABLES: [(&str, &str); 8] = [
    ("SBATCH_GRES", "--gres"),
    ("SBATCH_GPUS", "--gpus"),
    ("SBATCH_GPUS_PER_NODE", "--gpus-per-node"),
    ("SBATCH_GPUS_PER_TASK", "--gpus-per-task"),
    ("SBATCH_CPUS_PER_GPU", "--cpus-per-gpu"),
    ("SBATCH_MEM_PER_GPU", "--mem-per-gpu"),
    ("SBATCH_GPU_BIND", "--gpu-bind"),
    ("SBATCH_GPU_FREQ", "--gpu-freq"),
];
/// The flags that ask for GPUs as `[type:]count`.
const GPU_COUNTS: [&str; 5] = [
    "-G",
    "--gpus",
    "--gpus-per-node",
    "--gpus-per-task",
    "--gpus-per-socket",
];
/// Those that mean something only for a job with GPUs.
const ABOUT_GPUS: [&str; 5] = [
    "--cpus-per-gpu",
    "--mem-per-gpu",
    "--ntasks-per-gpu",
    "--gpu-bind",
    "--gpu-freq",
];

/// A later flag overrides an earlier one.
#[derive(Clone)]
pub struct Flags(pub Vec<String>);

/// How a site asks for GPUs. sbatch refuses two ways at once, so ours must take its place.
#[derive(Clone)]
pub struct GpuRequest {
    /// All of the flag but the count, as in `--gres=gpu:a100:`.
    start: String,
}

impl Flags {
    pub fn from_environment() -> Self {
        let flag = |(name, flag)| Some(format!("{flag}={}", std::env::var(name).ok()?));
        let flags = VARIABLES.into_iter().filter_map(flag);
        Self(flags.filter(|flag| !flag.ends_with('=')).collect())
    }

    pub fn value_of(&self, name: &str) -> Option<String> {
        self.clone().take(&[name]).map(|(_, value)| value)
    }

    /// Removes these flags, written as `--flag=value`, `--flag value` or `-Fvalue`. Returns the last.
    fn take<'a>(&mut self, names: &[&'a str]) -> Option<(&'a str, String)> {
        let mut last = None;
        let mut words = std::mem::take(&mut self.0).into_iter();
        while let Some(word) = words.next() {
            let value = |name: &str| match word.strip_prefix(name)? {
                "" => Some(None),
                rest if !name.starts_with("--") => Some(Some(rest.trim().to_owned())),
                rest => Some(Some(rest.strip_prefix('=')?.to_owned())),
            };
            match names.iter().find_map(|&name| Some((name, value(name)?))) {
                Some((name, value)) => last = value.or_else(|| words.next()).map(|it| (name, it)),
                None => self.0.push(word),
            }
        }
        last
    }

    /// Removes what asks for GPUs, and gives its form and its type.
    pub fn take_gpu_request(&mut self) -> Result<GpuRequest, Problem> {
        let counted = self.take(&GPU_COUNTS);
        let gres = self.take(&["--gres"]).map(|(_, list)| list);
        let entries = gres.iter().flat_map(|list| list.split(','));
        let (gpus, others): (Vec<_>, Vec<_>) = entries.partition(|it| after_gpu(it).is_some());
        if !others.is_empty() {
            self.0.push(format!("--gres={}", others.join(",")));
        }

        let in_gres = gpus.iter().filter_map(|entry| after_gpu(entry));
        let in_counted = counted.iter().flat_map(|(_, list)| list.split(','));
        let mut types = Vec::from_iter(in_gres.chain(in_counted).filter_map(type_in));
        types.dedup();
        if let [one, other, ..] = types[..] {
            let message = format!("the Slurm flags ask for both `{one}` and `{other}` GPUs");
            return Err(
                Problem::new(message).hint("name one type; `resources.gpu` gives the count")
            );
        }
        let form = match counted {
            _ if !gpus.is_empty() => {
                let others = String::from_iter(others.iter().map(|entry| format!("{entry},")));
                format!("--gres={others}gpu:")
            }
            Some(("-G", _)) | None => "--gpus=".to_owned(),
            Some((flag, _)) => format!("{flag}="),
        };
        let kind = types.first().map(|kind| format!("{kind}:"));
        Ok(GpuRequest {
            start: form + &kind.unwrap_or_default(),
        })
    }

    pub fn drop_those_about_gpus(&mut self) {
        self.take(&ABOUT_GPUS);
    }
}

impl GpuRequest {
    pub fn flag(&self, count: usize) -> String {
        format!("{}{count}", self.start)
    }
}

/// The `[type:]count` of an entry of `--gres`, if that is for GPUs.
fn after_gpu(entry: &str) -> Option<&str> {
    let bare = entry
        .trim_start_matches("gres/")
        .trim_start_matches("gres:");
    let (name, rest) = bare.split_once(':').unwrap_or((bare, ""));
    (name == "gpu").then_some(rest)
}

/// The type in `type:count`, `type` or `count`.
fn type_in(request: &str) -> Option<&str> {
    match request.split_once(':') {
        Some((kind, _)) => Some(kind),
        None => (!request.bytes().all(|byte| byte.is_ascii_digit())).then_some(request),
    }
}
