//! Random edits, against a model that knows every task's result and which of them it has seen before.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::project::{Printed, Project};

/// `read` adds a file's length to its axis; `divide` loses information, so reruns often stop there; `total` gathers.
struct Model {
    numbers: Vec<usize>,
    file: String,
    divisor: usize,
    offset: usize,
    /// The first byte of a large file, which `copy` passes on. Its size never changes.
    large: u8,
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
            format!("o: {offset}e0, d: $divisor")
        } else {
            format!("d: $divisor, o: {offset}")
        };
        let mut stages = [
            format!("read{name}: {{matrix: {{i: {numbers:?}}}, files: [input.txt], cmd: 'echo $((i + $(wc -c < input.txt))) > $out/v'}}"),
            format!("divide: {{inputs: {{a: read{name}}}, with: {{{with}}}, cmd: 'echo $(( ($(cat $a/v) + o) / d )) > $out/v', publish: out/parts}}"),
            "total: {inputs: {b: divide}, gather: i, cmd: 'for f in $(tail -n +2 $b/index.csv | cut -d, -f2); do cat $b/$f/v; done > $out/v', publish: out/total}".to_owned(),
            "copy: {files: [large], cmd: 'cp large $out', publish: out/large}".to_owned(),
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
        project.write("large", self.large_file());
        // A second project, which shares the cache and a published folder.
        let command = format!("echo {offset} > $out/neighbour");
        let stage = format!("{{cmd: '{command}', publish: out/total}}");
        project.write("neighbour.yaml", format!("stages: {{a: {stage}}}"));
    }

    fn large_file(&self) -> Vec<u8> {
        let mut bytes = vec![0; (1 << 20) + 1];
        bytes[0] = self.large;
        bytes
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
        tasks.insert(format!("copy {}", self.large));
        files.insert("large/large".to_owned(), self.large_file());
        files.insert(
            "total/neighbour".to_owned(),
            format!("{}\n", self.offset).into_bytes(),
        );
        (tasks, files)
    }

    fn edit(&mut self, random: &mut fastrand::Rng) {
        match random.u8(..9) {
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
            7 => self.large = random.u8(..3),
            _ => self.swapped = !self.swapped,
        }
    }
}

/// Runs both projects at once, and returns how many tasks the first one ran.
fn run_both(project: &Project) -> u64 {
    let neighbour = project.start("run -f neighbour.yaml");
    let ran = project.json("run")["ran"].as_u64().unwrap();
    Printed::from(neighbour.wait_with_output().unwrap()).expecting(0, "run");
    ran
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
            large: 0,
            name: 0,
            file_name_of_include: 0,
            swapped: false,
        };
        let (project, mut seen) = (Project::new(""), HashSet::new());
        let mut users_texts = BTreeSet::new();
        for round in 0..30 {
            let context = format!("seed {seed}, round {round}");
            (0..random.u8(1..3)).for_each(|_| model.edit(&mut random));
            model.write(&project);
            let (tasks, files) = model.evaluate();
            if random.bool() {
                // The user writes over a result, or beside one.
                let result = random.choice(files.keys()).unwrap();
                let suffix = if random.bool() {
                    String::new()
                } else {
                    format!(".{round}")
                };
                let text = format!("the user's, in {context}");
                project.write(&format!("out/{result}{suffix}"), &text);
                users_texts.insert(text.into_bytes());
            }
            assert_eq!(
                run_both(&project),
                tasks.difference(&seen).count() as u64,
                "{context}"
            );
            seen.extend(tasks);

            let (users, ours): (BTreeMap<_, _>, BTreeMap<_, _>) = project
                .files("out")
                .into_iter()
                .partition(|(_, bytes)| bytes.starts_with(b"the user's"));
            assert!(
                BTreeSet::from_iter(users.into_values()) == users_texts,
                "{context}"
            );
            let fresh = Project::new("");
            model.write(&fresh);
            run_both(&fresh);
            assert!(ours == files && fresh.files("out") == files, "{context}");
        }
    }
}
