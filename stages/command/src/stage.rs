//! What a command can see. All of it is in the key, except `PATH`, `pass_env` and its share of the
//! machine.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{self, ExitStatus};

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Inputs, Outputs, Port, Stage, Stopped, Workplace};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::process::run;
use crate::scratch::Scratch;
use crate::shell::{bash, running};
use crate::variables::{Variables, disguise};

/// Of the files that a warning is about.
const MOST_NAMED: usize = 3;

/// The engine assembles this from a stage's keys and a task's axes.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    pub cmd: String,
    pub variables: BTreeMap<String, String>,
    /// The variables to pass on, each with the [`disguise`] of the value that it must have.
    pub env: BTreeMap<String, Option<String>>,
    /// Those to pass on whatever their values.
    pub pass_env: Vec<String>,
}

impl Stage for Command {
    const KIND: &'static str = "cmd";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let workplace = workplace(context)?;
        let mut shell = running(&self.cmd);
        let scratch = self.lay_out(&mut shell, inputs, workplace)?;
        if let Err(mut error) = run(shell, context, workplace) {
            if let Some(failure) = error.downcast_mut::<Failure>() {
                failure.hints.extend(self.hint_at_home());
            }
            if error.downcast_ref() != Some(&Stopped::Interrupted) {
                workplace.failed(scratch.work(), scratch.out());
            }
            return Err(error);
        }
        warn_of_strays(&scratch.strays(workplace), context);
        scratch.into_outputs()
    }
}

impl Command {
    /// Runs one of its `versions` in its place.
    pub fn ask(&self, script: &str, context: &Context) -> Result<()> {
        let workplace = workplace(context)?;
        let mut shell = running(script);
        let _scratch = self.lay_out(&mut shell, &Inputs::new(), workplace)?;
        run(shell, context, workplace)
    }

    /// Gives the user a shell in its place. `restore` is first given the working folder and `$out`.
    pub fn enter(
        &self,
        inputs: &Inputs,
        context: &Context,
        restore: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<ExitStatus> {
        let mut shell = bash();
        let scratch = self.lay_out(&mut shell, inputs, workplace(context)?)?;
        restore(scratch.work(), scratch.out())?;
        shell.env("RESPLINE_CMD", &self.cmd);
        shell.env("PS1", "(respline) $ ").env("HISTFILE", "");
        shell.envs(std::env::var_os("TERM").map(|value| ("TERM", value)));
        shell.status().context("cannot start bash")
    }

    /// Makes and fills the command's folders, and gives `shell` its variables.
    fn lay_out(
        &self,
        shell: &mut process::Command,
        inputs: &Inputs,
        workplace: &dyn Workplace,
    ) -> Result<Scratch> {
        let mut scratch = Scratch::new(workplace).with_context(|| {
            format!(
                "cannot make a folder in `{}`",
                workplace.scratch().display()
            )
        })?;
        workplace.place_files(scratch.work())?;

        let setting = workplace.setting();
        let mut variables = Variables::standard(&scratch, setting);
        if let Some(folder) = workplace.checkpoint()? {
            variables.set("checkpoint", folder);
        }
        self.pass_on(&mut variables)?;
        if let Some(packages) = &setting.packages {
            variables.activate(packages, scratch.work())?;
        }
        for (name, value) in &self.variables {
            variables.set(name, value);
        }
        for port in inputs.ports() {
            let folder = scratch.add_input(port, inputs.get(port)?)?;
            variables.set(&port.replace('-', "_"), folder);
        }
        workplace.seal();
        shell.current_dir(scratch.work());
        shell.env_clear().envs(variables.0);
        Ok(scratch)
    }

    fn has_users_home(&self) -> bool {
        self.env.contains_key("HOME") || self.pass_env.iter().any(|name| name == "HOME")
    }

    fn hint_at_home(&self) -> Option<String> {
        let hint = "its HOME was empty; if a tool needs yours, add `pass_env: [HOME]`";
        (!self.has_users_home()).then(|| hint.to_owned())
    }

    /// The values come from this process. On a cluster those of `env` may differ from the key's.
    fn pass_on(&self, variables: &mut Variables) -> Result<()> {
        for name in &self.pass_env {
            variables.pass_on(name);
        }
        for (name, expected) in &self.env {
            let Some(expected) = expected else { continue };
            let value = std::env::var(name).unwrap_or_default();
            ensure!(
                disguise(&value) == *expected,
                "the variable `{name}` has another value here than where the run began"
            );
            variables.set(name, value);
        }
        Ok(())
    }
}

fn workplace(context: &Context) -> Result<&dyn Workplace> {
    context.workplace().context("it was given no folder")
}

fn warn_of_strays(strays: &[String], context: &Context) {
    if strays.is_empty() {
        return;
    }
    let named = strays.iter().take(MOST_NAMED);
    let mut names = Vec::from_iter(named.map(|name| format!("`{name}`"))).join(", ");
    if strays.len() > MOST_NAMED {
        names += &format!(" and {} more", strays.len() - MOST_NAMED);
    }
    context.warn(format!(
        "it left {names} outside `$out`, where nothing is kept; write results to `$out`, and \
         temporary files to `$TMPDIR`"
    ));
}
