//! Files stream, are hashed once, and reach a command without being copied.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::project::{Printed, Project, noise, peak_memory, wait_until};

const MIB: usize = 1 << 20;

/// `big` makes a 2 MiB file, and `user` runs `command` on it.
fn lending(command: &str) -> Project {
    Project::new(&format!(
        "stages:
  big: {{cmd: 'yes | head -c 2097152 > $out/f; echo small > $out/s', publish: out}}
  user: {{inputs: {{a: big}}, publish: used, cmd: {command:?}}}"
    ))
}

#[test]
fn every_command_streams_a_file_several_times_its_own_memory() {
    let pipeline = "stages:
  double: {files: [input], cmd: 'cat input input > $out/f', publish: out}
  count: {inputs: {a: double}, matrix: {i: 0..2}, cmd: 'wc -c < $a/f > $out/n', publish: n}";
    let project = Project::new(pipeline);
    let size = 100 * MIB as u64;
    File::create(project.path("input"))
        .unwrap()
        .set_len(size)
        .unwrap();
    for line in [
        "run --memory 100M -j 2",
        "lock",
        "verify --rerun",
        "export double copy",
        "export count all.zip --archive",
        "push --remote shared",
        "pull --remote shared --cache second",
        "pull --lineage --remote all.zip --cache third",
    ] {
        let peak = peak_memory(&mut project.command(line));
        assert!(peak < 70 * MIB, "`{line}` took {peak} bytes");
    }
    assert_eq!(project.read("n/i=1/n").trim(), (2 * size).to_string());
    assert_eq!(project.path("copy/f").metadata().unwrap().len(), 2 * size);
    assert_eq!(project.ran("--cache third"), "");
}

#[test]
fn list_and_graph_read_no_data() {
    let project = Project::new("stages: {a: {files: [huge], cmd: 'true'}}");
    // Hashing a terabyte would take many minutes, and the limit is ten seconds of CPU.
    File::create(project.path("huge"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    for line in ["list", "graph"] {
        project.under("ulimit -t 10", line).expecting(0, line);
    }
}

#[test]
fn new_content_under_an_old_size_and_mtime_is_noticed() {
    let project =
        Project::new("stages: {a: {files: [f], cmd: 'head -c 1 f > $out/c', publish: out}}");
    let mut content = vec![b'a'; 40 * MIB];
    project.write("f", &content);
    project.ok("run");
    assert_eq!(project.files("cache/v1/index").len(), 1);
    let modified = project.path("f").metadata().unwrap().modified().unwrap();
    content[0] = b'b';
    project.write("f", &content);
    File::open(project.path("f"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(project.ran(""), "a:1");
    assert_eq!(project.read("out/c"), "b");
}

#[test]
fn a_file_that_changes_while_it_is_hashed_is_an_error() {
    let project = Project::new("stages: {a: {files: [f], cmd: 'cp f $out'}, b: {cmd: 'true'}}");
    let mut file = File::create(project.path("f")).unwrap();
    file.set_len(200 * MIB as u64).unwrap();
    let is_over = AtomicBool::new(false);
    let printed = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                file.write_all(b"x").unwrap();
                std::thread::yield_now();
            }
        });
        let printed = project.call("run --keep-going");
        is_over.store(true, Relaxed);
        printed
    });
    printed
        .expecting(1, "run")
        .says("`f` changed while it was being")
        .says("1 ran, 0 cached, 1 failed");
    assert_eq!(project.files("cache/v1/records").len(), 1);
}

#[test]
fn sources_are_kept_as_they_were_read_until_no_result_needs_them() {
    let project = Project::new("stages: {a: {files: [script], cmd: 'true'}}");
    let has = |text: &str| {
        project
            .files("cache/v1/blobs")
            .values()
            .any(|blob| blob == text.as_bytes())
    };
    for text in ["first", "second"] {
        project.write("script", text);
        project.ok("run");
    }
    assert!(has("first") && has("second"));
    project.ok("gc --keep-runs 1");
    assert!(!has("first") && has("second"));
}

#[test]
fn large_inputs_are_linked_and_small_ones_copied() {
    let command = "stat -c '%h %A' $a/f $a/s | cut -c 1-5 > $out/v; echo more >> $a/s";
    let project = lending(command);
    project.ok("run");
    assert_eq!(project.read("used/v"), "2 -r-\n1 -rw\n");
    project.ok("verify");
}

#[test]
fn inputs_are_linked_even_if_scratch_is_on_another_file_system() {
    let project = lending("stat -c %h $a/f > $out/v; stat -c %d $out >> $out/v");
    let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
    let device = scratch.path().metadata().unwrap().dev();
    project.ok(&format!("run --scratch {}", scratch.path().display()));
    assert_eq!(project.read("used/v"), format!("2\n{device}\n"));
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    assert_eq!(project.path("cache/tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn a_command_that_changes_a_lent_input_fails_and_the_input_is_made_again() {
    for harm in [
        "chmod u+w $a/f; echo x >> $a/f",
        "chmod u+w $a/f; echo x >> $a/f; exit 3",
        "chmod u+w $a/f; echo x >> $a/f; rm $a/f",
        "cp -p $a/f old; chmod u+w $a/f; printf x | dd of=$a/f conv=notrunc; touch -r old $a/f",
        "chmod u+w $a/f; printf x | dd of=$a/f conv=notrunc; sleep 0.02; printf y 1<> $a/f",
        "sed -i s/y/n/ $a/f",
        "chmod +x $a/f",
    ] {
        let project = lending(harm);
        project
            .exits(1, "run")
            .says("the read-only input `f` was changed");
        assert!(project.read("out/f") == "y\n".repeat(MIB), "{harm}");
        project.has_intact_cache();
        assert_eq!(project.json("status")["stages"]["user"]["to_run"], 1);
    }
}

#[test]
fn a_lent_source_is_not_the_users_own_file() {
    let pipeline = "stages: {a: {files: [f], cmd: 'chmod u+w f; echo x > f'}}";
    let project = Project::new(pipeline);
    let content = noise(1, 2 * MIB);
    project.write("f", &content);
    project
        .exits(1, "run")
        .says("the read-only input `f` was changed");
    assert!(fs::read(project.path("f")).unwrap() == content);
    project.edit("chmod u+w f; echo x > f'", "cp f $out', publish: out");
    project.ok("run");
    assert!(project.files("out")["f"] == content);
}

#[test]
fn a_lent_input_may_become_an_output_in_any_way() {
    for way in ["cp", "mv", "ln", "ln -s"] {
        let project = lending(&format!("{way} $a/f $out/g"));
        project.ok("run");
        assert!(project.read("used/g") == project.read("out/f"), "{way}");
        project.ok("verify");
    }
}

#[test]
fn what_an_output_links_to_stays_where_it_is() {
    let project = Project::new("");
    project.write("data/kept", "mine");
    let data = project.path("data");
    let command = format!(
        "ln -s {data:?} $out/folder; ln {data:?}/kept $out/hard || cp {data:?}/kept $out/hard; \
         echo z > $out/a; ln -s a $out/b"
    );
    project.write(
        "pipeline.yaml",
        format!("stages: {{a: {{cmd: {command:?}, publish: out}}}}"),
    );
    project.ok("run");
    assert_eq!(project.read("data/kept"), "mine");
    assert_eq!(
        [project.read("out/folder/kept"), project.read("out/b")],
        ["mine", "z\n"]
    );
    project.write("data/kept", "edited");
    project.has_intact_cache();
    assert_eq!(project.ran(""), "a:1");
}

#[test]
fn a_full_disk_loses_nothing_wherever_it_strikes() {
    let project = lending("wc -c < $a/f > $out/n");
    // A program is copied, and not lent.
    project.edit("> $out/f", "> $out/f; chmod +x $out/f");
    project.write(
        "pipeline.yaml",
        project.read("pipeline.yaml") + "\n  own: {files: [f], cmd: 'true'}",
    );
    project.write("f", noise(0, 2 * MIB));
    project.ok("run big");
    fs::remove_file(project.path("out/f")).unwrap();
    project.ok("push big --remote shared");
    for (line, complaint) in [
        ("run own", "cannot write to the cache"),
        ("run big", "cannot publish `out/f`"),
        ("run user", "cannot put `f` in the command's folder"),
        ("export big copy", "copy/f"),
        ("export big all.zip --archive", "all.zip"),
        ("push big --remote other", "cannot use the remote"),
        (
            "pull big --remote shared --cache new",
            "cannot write to the cache",
        ),
    ] {
        // A cap on the size of files fails a write part of the way through, as a full disk does.
        let printed = project
            .under("trap '' XFSZ; ulimit -f 1000", line)
            .expecting(1, line);
        printed.says(complaint).says("File too large");
        let mut left = project.files("");
        left.retain(|name, _| name.contains(".respline-"));
        assert!(left.is_empty(), "`{line}` left {:?}", left.keys());
    }
    assert_eq!(project.ran(""), "user:1 own:1");
    project.ok("verify");
}

#[test]
fn gc_clears_the_links_that_a_killed_run_left_in_the_cache() {
    let project = Project::new("");
    let started = project.path("started");
    let command = format!("touch {started:?}; sleep 1");
    project.write("pipeline.yaml", lending(&command).read("pipeline.yaml"));
    let scratch = tempfile::tempdir_in("/dev/shm").unwrap();
    let mut child = project.start(&format!("run --scratch {}", scratch.path().display()));
    wait_until(|| started.exists());
    child.kill().unwrap();
    child.wait().unwrap();
    project.ok("gc");
    assert_eq!(project.path("cache/tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn the_executable_bit_reaches_commands_folders_and_remotes() {
    let pipeline = "stages:
  build: {cmd: 'echo echo ran > $out/sim; chmod +x $out/sim; touch $out/plain', publish: bin}
  use: {inputs: {b: build}, cmd: '$b/sim > $out/v; test ! -x $b/plain', publish: out}";
    let project = Project::new(pipeline);
    project.ok("run");
    project.ok("export build copy");
    project.ok("export build all.zip --archive");
    let reader = Project::new(pipeline);
    let remote = project.path("all.zip");
    assert_eq!(
        reader.ran(&format!("--remote {}", remote.display())),
        "use:1"
    );
    let can_run = |path: std::path::PathBuf| path.metadata().unwrap().mode() & 0o100 != 0;
    for folder in [
        project.path("bin"),
        project.path("copy"),
        reader.path("bin"),
    ] {
        assert!(can_run(folder.join("sim")) && !can_run(folder.join("plain")));
    }
    // The bit is part of an input, so losing it is no early stop.
    project.edit("chmod +x $out/sim; ", "");
    project.exits(1, "run").says("Permission denied");
    assert!(!can_run(project.path("bin/sim")));
}

#[test]
fn a_folder_of_many_files_is_keyed_by_one_hash() {
    let pipeline = "stages: {a: {files: [d], cmd: 'cat d/* | wc -c > $out/n', publish: out}}";
    let project = Project::new(pipeline);
    (0..1500).for_each(|index| project.write(&format!("d/{index}"), "x"));
    project.ok("run");
    project.write("d/77", "xy");
    assert_eq!(
        project.json("why")["tasks"][0]["changes"][0]["field"],
        "file d/77"
    );
    project.ok("run");
    assert_eq!(project.read("out/n").trim(), "1501");
}

#[test]
fn a_write_through_a_mapped_page_is_noticed() {
    let script = "import mmap, subprocess, sys
file = open('f', 'r+b')
pages = mmap.mmap(file.fileno(), 0)
for byte in b'AB':
    pages[0] = byte
    subprocess.run([sys.argv[1], 'run'], check=True)";
    // A file system in memory never writes its pages out, so the project must be on a disk.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let pipeline = "stages: {a: {files: [f], cmd: 'head -c 1 f > $out/c', publish: out}}";
    fs::write(folder.path().join("pipeline.yaml"), pipeline).unwrap();
    fs::write(folder.path().join("f"), vec![0; 40 * MIB]).unwrap();
    let mut python = std::process::Command::new("python3");
    python
        .args(["-c", script, env!("CARGO_BIN_EXE_respline")])
        .current_dir(&folder);
    Printed::of(&mut python).expecting(0, "python3");
    assert_eq!(fs::read(folder.path().join("out/c")).unwrap(), b"B");
}
