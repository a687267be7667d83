//! What a command can see. All of it is in the key, except `PATH`, `pass_env` and its share of the
//! machine.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{self, ExitStatus};

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Inputs, Outputs, Port, Stage, Stopped, Workplace, list_files};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::declared::Declared;
use crate::failure::{Cause, Failure, some_of};
use crate::process::run;
use crate::scratch::Scratch;
use crate::secrets::Secrets;
use crate::shell::{bash, set_script, syntax_error};
use crate::variables::{Variables, disguise};

/// A failure that prints one of these may have looked for something in the user's home folder.
const SIGNS_OF_HOME: [&str; 6] = [
    "HOME",
    "~/",
    "credentials",
    "logged in",
    "login",
    "--global",
];

/// The engine assembles this from a stage's keys and a task's axes.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    pub cmd: String,
    pub variables: BTreeMap<String, String>,
    /// The variables to pass on, each with the [`disguise`] of the value that it must have.
    pub env: BTreeMap<String, Option<String>>,
    /// Those to pass on whatever their values.
    pub pass_env: Vec<String>,
    /// Paths and patterns, from the working folder.
    pub outputs: Vec<String>,
}

impl Stage for Command {
    const KIND: &'static str = "cmd";
    const PORTS: &'static [Port] = &[];
    const ANY_PORT: bool = true;

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let workplace = workplace(context)?;
        let mut shell = bash()?;
        let scratch = self.lay_out(&mut shell, inputs, workplace)?;
        set_script(&mut shell, &self.cmd, &scratch)?;
        let secrets = self.credentials().and_all_of(&self.pass_env);
        let declared = Declared::prepare(&self.outputs, scratch.work())?;
        let ended = run(shell, &scratch.ledger(), &secrets, context, workplace);
        let ended = ended.and_then(|()| declared.move_to(scratch.out()));
        let mut error = match ended.and_then(|()| self.collect(&scratch, workplace)) {
            Ok(names) => return Ok(Outputs::in_folder(scratch, names)),
            Err(error) => error,
        };
        if let Some(failure) = error.downcast_mut::<Failure>() {
            if failure.stderr.contains("syntax error")
                && let Some(message) = syntax_error(&self.cmd)
            {
                failure.stderr = message;
            }
            if failure.lacks_an_output()
                && let Ok(strays) = scratch.strays(&[], workplace)
                && !strays.is_empty()
            {
                failure.hints.push(format!("it wrote {}", some_of(&strays)));
            }
            failure.hints.extend(self.hint_at_home(failure, &scratch));
        }
        if error.downcast_ref() != Some(&Stopped::Interrupted) {
            workplace.failed(scratch.work(), scratch.out());
        }
        Err(error)
    }
}

impl Command {
    /// Runs one of its `versions` in its place.
    pub fn ask(&self, script: &str, context: &Context) -> Result<()> {
        let workplace = workplace(context)?;
        let mut shell = bash()?;
        let scratch = self.lay_out(&mut shell, &Inputs::new(), workplace)?;
        set_script(&mut shell, script, &scratch)?;
        // The answer is in the key, so masking any more could hide a change.
        let secrets = self.credentials();
        run(shell, &scratch.ledger(), &secrets, context, workplace)
    }

    /// Gives the user a shell in its place. `restore` is first given the working folder and `$out`.
    pub fn enter(
        &self,
        inputs: &Inputs,
        context: &Context,
        restore: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<ExitStatus> {
        let mut shell = bash()?;
        let scratch = self.lay_out(&mut shell, inputs, workplace(context)?)?;
        Declared::prepare(&self.outputs, scratch.work())?;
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
            let folder = scratch.add_input(port, inputs.get(port)?, workplace.place_of(port))?;
            variables.set(&port.replace('-', "_"), folder);
        }
        workplace.place_files(scratch.work())?;
        workplace.seal();
        shell.current_dir(scratch.work());
        shell.env_clear().envs(variables.0);
        Ok(scratch)
    }

    /// The names of the outputs of a script that has succeeded. Whatever else it wrote is kept aside.
    fn collect(&self, scratch: &Scratch, workplace: &dyn Workplace) -> Result<Vec<String>> {
        let names = list_files(scratch.out(), |_, _| true).context("cannot collect the outputs")?;
        // An output may well hold a value of `env`, which is in the key.
        let credentials = Secrets::credentials(&self.pass_env);
        for name in &names {
            if let Some(variable) = credentials.find_in(&scratch.out().join(name))? {
                let (output, variable) = (credentials.mask(name), variable.to_owned());
                return Err(Failure::from(Cause::Leak { output, variable }).into());
            }
        }

        let mut strays = scratch.strays(&names, workplace)?;
        if names.is_empty() {
            strays.extend(scratch.other_writes(workplace)?);
        }
        let strays = Vec::from_iter(strays.iter().map(|name| credentials.mask(name)));
        match (names.is_empty(), strays.is_empty()) {
            (_, true) => {}
            (true, false) => return Err(Failure::from(Cause::OnlyStrays(strays)).into()),
            // Whoever lists `outputs` has said that the rest, such as LaTeX's logs, are no results.
            (false, false) => {
                let files = self.outputs.is_empty().then(|| some_of(&strays));
                workplace.left_behind(scratch.work(), files);
            }
        }
        Ok(names)
    }

    fn credentials(&self) -> Secrets {
        Secrets::credentials(self.pass_env.iter().chain(self.env.keys()))
    }

    fn hint_at_home(&self, failure: &Failure, scratch: &Scratch) -> Option<String> {
        let mut declared = self.pass_env.iter().chain(self.env.keys());
        let has_users_home = declared.any(|name| name == "HOME");
        let home = scratch.home().display().to_string();
        let is_printed =
            |sign: &str| failure.stderr.contains(sign) || failure.stdout.contains(sign);
        let fits = is_printed(&home) || SIGNS_OF_HOME.into_iter().any(is_printed);
        let hint = "its HOME was empty; if a tool needs yours, add `pass_env: [HOME]`";
        (fits && !has_users_home).then(|| hint.to_owned())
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
