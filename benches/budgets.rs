//! Times the real binary for docs/explanation/performance.md: `cargo bench --bench budgets [-- NAME]`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pulp::{Arch, Simd, WithSimd};

const MILLION: &str = "stages:
  data: {uses: dataset, with: {function: square}}
  adjusted: {uses: adjust, inputs: {data: data}}
  network: {uses: train, inputs: {data: adjusted}, with: {width: 1e6, stop: {max_steps: 1e5}}}";

fn main() -> Result<()> {
    let only = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let wanted = |name: &str| only.as_deref().is_none_or(|only| only == name);
    println!(
        "{:<44} {:>9} {:>9} {:>9}",
        "work", "seconds", "CPU s", "peak MB"
    );
    if wanted("million") {
        let folder = project(MILLION)?;
        report(
            "a million units for 100,000 steps",
            5,
            folder.path(),
            &["--force"],
        )?;
    }
    if wanted("convergence") {
        let folder = project(include_str!("../experiments/thesis/convergence.yaml"))?;
        report("convergence.yaml, cold", 1, folder.path(), &[])?;
        report("convergence.yaml, cached", 11, folder.path(), &[])?;
    }
    if wanted("tasks") {
        for tasks in [1000, 10_000, 100_000] {
            let folder = commands(tasks)?;
            report(
                &format!("{tasks} commands and a gather, cold"),
                1,
                folder.path(),
                &[],
            )?;
            report(
                &format!("{tasks} commands and a gather, cached"),
                5,
                folder.path(),
                &[],
            )?;
        }
    }
    // Only on request, as the `python3` on `PATH` must have scikit-learn.
    if only.as_deref() == Some("watching") {
        watching()?;
    }
    // Only on request, as it submits jobs to whichever Slurm is at hand.
    if only.as_deref() == Some("slurm") {
        let folders = [commands(5000)?, commands(5000)?];
        report(
            "5000 commands and a gather, here",
            1,
            folders[0].path(),
            &[],
        )?;
        report(
            "5000 commands and a gather, through Slurm",
            1,
            folders[1].path(),
            &["--executor", "slurm"],
        )?;
    }
    if wanted("peak") {
        share_of_peak()?;
    }
    Ok(())
}

/// The same commands with and without watching, in turns, so that the machine's drift affects both alike.
fn watching() -> Result<()> {
    const FOREST: &str = "python3 -c 'import pandas; from sklearn import datasets, ensemble; \
        x, y = datasets.load_digits(return_X_y=True); \
        print(ensemble.RandomForestClassifier(500, random_state=0).fit(x, y).score(x, y))'";
    let stage = |tasks: usize, watch: bool, script: &str| {
        let cmd = serde_json::json!(format!("{script} > \"$out/x\""));
        project(&format!(
            "stages: {{a: {{matrix: {{n: 0..{tasks}}}, watch: {watch}, cmd: {cmd}}}}}"
        ))
    };
    let overhead = |work: &str, seconds: &dyn Fn(bool) -> Result<f64>| {
        let pair = |_| Ok([seconds(false)?, seconds(true)?]);
        let mut pairs: Vec<_> = (0..15).map(pair).collect::<Result<_>>()?;
        let percent = |[plain, watched]: &[f64; 2]| 100.0 * (watched / plain - 1.0);
        pairs.sort_by(|a, b| percent(a).total_cmp(&percent(b)));
        let [low, middle, high] = [3, 7, 11].map(|place| percent(&pairs[place]));
        println!(
            "{work}: {:.2} s, and {middle:.1}% more if watched (quartiles {low:.1}, {high:.1})",
            pairs[7][0]
        );
        anyhow::Ok(())
    };
    let used = [stage(1, false, FOREST)?, stage(1, true, FOREST)?];
    overhead("a random forest", &|watch| {
        seconds_of(&used[usize::from(watch)])
    })?;
    overhead("the same in an empty cache", &|watch| {
        seconds_of(&stage(1, watch, FOREST)?)
    })?;
    overhead("1000 commands", &|watch| {
        seconds_of(&stage(1000, watch, "echo $n")?)
    })?;
    let folder = stage(1000, true, "python3 -c 'import sklearn'")?;
    report(
        "1000 tasks that import scikit-learn, cold",
        1,
        folder.path(),
        &[],
    )?;
    report(
        "1000 tasks that import scikit-learn, cached",
        11,
        folder.path(),
        &[],
    )
}

fn seconds_of(folder: &tempfile::TempDir) -> Result<f64> {
    let clock = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_respline"));
    let output = command
        .current_dir(folder)
        .args(["run", "-j", "2", "--force"])
        .output()?;
    ensure!(output.status.success(), "respline failed");
    Ok(clock.elapsed().as_secs_f64())
}

/// The dense kernels' arithmetic on one core, against the fastest that the core can do.
fn share_of_peak() -> Result<()> {
    const STEPS: f64 = 50_000.0;
    let best = |work: &dyn Fn() -> Result<()>| -> Result<f64> {
        let time = |_| {
            let clock = Instant::now();
            work().map(|()| clock.elapsed().as_secs_f64())
        };
        Ok((0..5)
            .map(time)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .fold(f64::INFINITY, f64::min))
    };
    let spin = || std::hint::black_box(Arch::new().dispatch(MultiplyAdds));
    let seconds = best(&|| {
        spin();
        Ok(())
    })?;
    let peak = spin() / seconds;
    println!("peak: {:.1}e9 multiply-adds a second", peak / 1e9);
    // Operations for each unit and point, counted in the source. A division counts as one.
    for (setting, operations) in [("activation: tanh", 31.0), ("activation: gelu", 56.0)] {
        let pipeline = MILLION
            .replace("1e6", &format!("1000, {setting}"))
            .replace("1e5", &STEPS.to_string());
        let folder = project(&pipeline)?;
        let seconds = best(&|| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_respline"));
            ensure!(
                command
                    .current_dir(&folder)
                    .args(["run", "-j", "1", "--force"])
                    .output()?
                    .status
                    .success()
            );
            Ok(())
        })?;
        println!(
            "{setting}: {:.0}% of it",
            100.0 * operations * 2000.0 * 10.0 * STEPS / seconds / peak
        );
    }
    Ok(())
}

/// Independent chains, enough to hide their latency. It gives the number of operations on single values.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ROUNDS: usize = 50_000_000;
        let (factor, mut chains) =
            std::hint::black_box((simd.splat_f64s(0.5), [simd.splat_f64s(0.25); 12]));
        for _ in 0..ROUNDS {
            for chain in &mut chains {
                *chain = simd.mul_add_f64s(*chain, factor, factor);
            }
        }
        (std::hint::black_box(chains).len() * ROUNDS * S::F64_LANES) as f64
    }
}

fn commands(tasks: usize) -> Result<tempfile::TempDir> {
    project(
        &include_str!("../examples/commands.yaml")
            .replace("0..1000", &format!("0..{tasks}"))
            .replace(
                r#"cat "$squares"/*/value.txt"#,
                r#"find "$squares" -name value.txt -exec cat {} +"#,
            ),
    )
}

fn project(pipeline: &str) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("pipeline.yaml"), pipeline)?;
    Ok(folder)
}

/// Prints the median time, the mean CPU time and the largest peak of memory over some runs on two cores.
fn report(work: &str, repeats: usize, folder: &Path, arguments: &[&str]) -> Result<()> {
    let (mut times, mut peak, cpu_before) = (Vec::new(), 0, children_cpu_seconds());
    for _ in 0..repeats {
        let clock = Instant::now();
        let mut command = Command::new(env!("CARGO_BIN_EXE_respline"));
        let mut child = command
            .current_dir(folder)
            .args(["run", "-j", "2"])
            .args(arguments)
            .stderr(Stdio::null())
            .spawn()?;
        let status = loop {
            peak = peak.max(peak_kilobytes(child.id()).unwrap_or(0));
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(
                    (clock.elapsed() / 200)
                        .clamp(Duration::from_micros(200), Duration::from_millis(50)),
                ),
            }
        };
        times.push(clock.elapsed().as_secs_f64());
        ensure!(status.success(), "respline failed on {work}");
    }
    times.sort_by(f64::total_cmp);
    let cpu = (children_cpu_seconds() - cpu_before) / repeats as f64;
    println!(
        "{work:<44} {:>9.3} {cpu:>9.3} {:>9}",
        times[repeats / 2],
        peak * 1024 / 1_000_000
    );
    Ok(())
}

/// The CPU time of all the processes that have ended under this one. Only Linux tells.
fn children_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    stat.split(' ')
        .skip(15)
        .take(2)
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum::<f64>()
        / 100.0
}

/// The most memory that a process has had resident so far. Only Linux tells.
fn peak_kilobytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .trim_end_matches(" kB")
        .parse()
        .ok()
}
