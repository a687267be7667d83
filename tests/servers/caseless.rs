//! A disk that ignores case, as macOS's does. rclone mounts one through FUSE.

use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};

use crate::project::{Project, signal, wait_until};

struct Mount(Child);

impl Mount {
    /// At the project's folder `disk`.
    fn within(project: &Project) -> Self {
        let [behind, disk] = ["behind", "disk"].map(|name| project.path(name));
        for folder in [&behind, &disk] {
            std::fs::create_dir(folder).unwrap();
        }
        let rclone =
            std::env::var("RESPLINE_TEST_RCLONE").expect("run this under tests/servers.sh");
        let mut command = Command::new(rclone);
        command.arg("mount").args([&behind, &disk]);
        command.args([
            "--vfs-case-insensitive",
            "--vfs-cache-mode=writes",
            "--config=/dev/null",
        ]);
        command.arg("--cache-dir").arg(project.path("buffer"));
        let mount = Self(command.spawn().unwrap());
        wait_until(|| disk.metadata().unwrap().dev() != behind.metadata().unwrap().dev());
        mount
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        signal(&self.0, "TERM");
        self.0.wait().unwrap();
    }
}

#[test]
#[ignore = "needs rclone and FUSE; see tests/servers.sh"]
fn names_that_differ_only_in_case_do_not_share_a_folder() {
    let project = Project::new(
        "stages:
  a: {matrix: {opt: [adam, Adam]}, cmd: 'touch $out/$(echo $opt | cksum | cut -c1-8)'}
  all: {inputs: {a: a}, gather: all, cmd: 'ls $a > $out/f'}",
    );
    let _mount = Mount::within(&project);
    project.ok("run a");
    project
        .exits(1, "run --scratch disk")
        .says("`opt=Adam` would share a folder with another");

    for (stage, names) in [
        (
            "matrix: {opt: [adam, Adam]}, cmd: 'echo $opt > $out/f'",
            "`out/opt=adam` and `out/opt=Adam`",
        ),
        (
            "cmd: 'echo 1 > $out/F; echo 2 > $out/f'",
            "`out/F` and `out/f`",
        ),
    ] {
        project.write(
            "disk/pipeline.yaml",
            format!("stages: {{a: {{{stage}, publish: out}}}}"),
        );
        let printed = project.exits(1, "run -f disk/pipeline.yaml --cache cache");
        printed.says("would be one, as this disk ignores case");
        assert!(
            names
                .split(" and ")
                .all(|name| printed.stderr.contains(name))
        );
        assert!(!project.path("disk/out").exists());
        project
            .exits(
                1,
                "export a disk/copy --force -f disk/pipeline.yaml --cache cache",
            )
            .says("would be one, as this disk ignores case");
        assert!(!project.path("disk/copy").exists());
    }
}
