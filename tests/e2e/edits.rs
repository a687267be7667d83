//! Random edits, against a model that knows every task's result and which of them it has seen before.

use std::collections::{BTreeMap, HashSet};

use crate::project::Project;

/// `read` adds a file's length to its axis; `divide` loses information, so reruns often stop there; `total` gathers.
struct Model {
    numbers: Vec<usize>,
    file: String,
    divisor: usize,
    offset: usize,
    /// What follows must never cause a rerun.
    name: usize,
    file_name_of_include: usize,
    swapped: bool,
}

impl Model {
    fn write(&self, project: &Project) {
        let Self {
            numbers,
            divisor,
            offset,
            name,
            ..
        } = self;
        let with = if self.swapped {
            format!("o: {offset}.0, d: $divisor")
        } else {
            format!("d: $divisor, o: {offset}")
        };
        let mut stages = [
            format!("read{name}: {{matrix: {{i: {numbers:?}}}, files: [input.txt], cmd: 'echo $((i + $(wc -c < input.txt))) > $out/v'}}"),
            format!("divide: {{inputs: {{a: read{name}}}, with: {{{with}}}, cmd: 'echo $(( ($(cat $a/v) + o) / d )) > $out/v', publish: out/parts}}"),
            "total: {inputs: {b: divide}, gather: i, cmd: 'for f in $(tail -n +2 $b/index.csv | cut -d, -f2); do cat $b/$f/v; done > $out/v', publish: out/total}".to_owned(),
        ];
        if self.swapped {
            stages.reverse();
        }
        let included = format!("part{}.yaml", self.file_name_of_include);
        project.write(
            &included,
            format!("# {name}\nstages:\n  {}", stages.join("\n  ")),
        );
        project.write(
            "pipeline.yaml",
            format!("include: {included}\nparams: {{divisor: {divisor}}}"),
        );
        project.write("input.txt", &self.file);
    }

    /// All that each task can see, and what is published.
    fn evaluate(&self) -> (HashSet<String>, BTreeMap<String, Vec<u8>>) {
        let (mut tasks, mut files, mut parts) = (HashSet::new(), BTreeMap::new(), Vec::new());
        for &i in &self.numbers {
            let read = i + self.file.len();
            let divided = (read + self.offset) / self.divisor;
            tasks.extend([
                format!("read {i} {}", self.file),
                format!("divide {i} {read} {} {}", self.divisor, self.offset),
            ]);
            files.insert(
                format!("parts/i={i}/v"),
                format!("{divided}\n").into_bytes(),
            );
            parts.push((i, divided));
        }
        tasks.insert(format!("total {parts:?}"));
        files.insert(
            "total/v".to_owned(),
            parts
                .iter()
                .flat_map(|(_, value)| format!("{value}\n").into_bytes())
                .collect(),
        );
        (tasks, files)
    }

    fn edit(&mut self, random: &mut fastrand::Rng) {
        match random.u8(..8) {
            0 => {
                self.file = (0..random.usize(1..4))
                    .map(|_| random.char('a'..='b'))
                    .collect()
            }
            1 => self.divisor = random.usize(1..5),
            2 => self.offset = random.usize(..3),
            3 => {
                let number = random.usize(..6);
                match self.numbers.iter().position(|&other| other == number) {
                    Some(index) if self.numbers.len() > 1 => drop(self.numbers.remove(index)),
                    Some(_) => {}
                    None => self.numbers.push(number),
                }
            }
            4 => random.shuffle(&mut self.numbers),
            5 => self.name += 1,
            6 => self.file_name_of_include += 1,
            _ => self.swapped = !self.swapped,
        }
    }
}

#[test]
fn incremental_runs_equal_fresh_ones_and_rerun_exactly_what_is_new() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut model = Model {
            numbers: vec![0, 1],
            file: "a".into(),
            divisor: 2,
            offset: 0,
            name: 0,
            file_name_of_include: 0,
            swapped: false,
        };
        let (project, mut seen) = (Project::new(""), HashSet::new());
        for round in 0..30 {
            (0..random.u8(1..3)).for_each(|_| model.edit(&mut random));
            model.write(&project);
            let (tasks, files) = model.evaluate();
            assert_eq!(
                project.json("run")["ran"],
                tasks.difference(&seen).count(),
                "seed {seed}, round {round}"
            );
            seen.extend(tasks);
            let fresh = Project::new("");
            model.write(&fresh);
            fresh.ok("run");
            assert!(
                project.files("out") == files && fresh.files("out") == files,
                "seed {seed}, round {round}"
            );
        }
    }
}
