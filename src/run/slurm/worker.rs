//! What runs on a node: one job's tasks, one after another.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use respline_stage::{Context, Cores, Stopped};

use super::array::{Event, Folder, Manifest, read_json};
use super::parcel::Parcel;
use crate::cli::say;
use crate::run::Options;
use crate::run::execute::execute;
use crate::store::{Damaged, Store};

pub fn work(folder: &Path, index: usize, options: &Options) -> Result<()> {
    let store = Store::open(
        folder
            .ancestors()
            .nth(2)
            .context("a job's folder lies in a cache")?,
    )?;
    let folder = Folder(folder.to_owned());
    let (theirs, ours): (Manifest, _) = (
        read_json(&folder.manifest())?,
        Manifest::new(false, Vec::new()),
    );
    ensure!(
        (&theirs.version, &theirs.fingerprints) == (&ours.version, &ours.fingerprints),
        "this respline has other code fingerprints than the one that submitted the job; was it rebuilt since?"
    );
    let mut events = fs_err::File::create(folder.file(index, "events"))?;
    // A node may show a job more cores than it was given.
    let given = std::env::var("SLURM_CPUS_PER_TASK")
        .ok()
        .and_then(|count| count.parse().ok());
    let cores = Arc::new(Cores {
        count: given.unwrap_or(1),
        ..Cores::default()
    });
    for parcel in read_json::<Vec<Parcel>>(&folder.file(index, "json"))? {
        let key = parcel.ingredients.key();
        let mut report = |event: &Event| {
            events.write_all((serde_json::json!((key, event)).to_string() + "\n").as_bytes())
        };
        report(&Event::Started)?;
        say(&format!("running {}", parcel.provenance.describe()));
        let event = match run(&store, &parcel, cores.clone(), options) {
            Ok(event) => event,
            // Slurm signals a command too, and its death is then no failure of the task.
            Err(_) if options.interrupted() => return Err(Stopped::Interrupted.into()),
            Err(error) => error.downcast_ref().map_or_else(
                || Event::Failed(format!("{error:#}")),
                |Damaged(hash)| Event::Damaged(*hash),
            ),
        };
        report(&event)?;
        if options.interrupted() || (matches!(event, Event::Failed(_)) && !theirs.keep_going) {
            break;
        }
    }
    Ok(())
}

fn run(store: &Store, parcel: &Parcel, cores: Arc<Cores>, options: &Options) -> Result<Event> {
    let key = parcel.ingredients.key();
    let _claim = store.claim(key, &options.interrupt)?;
    if !parcel.forced && store.lookup_whole(key)?.is_some() {
        return Ok(Event::Done {
            ran: false,
            warnings: Vec::new(),
        });
    }
    let prepared = parcel.unpack(store)?;
    let deadline = parcel.time.map(|limit| Instant::now() + limit);
    let context = Context::new(
        prepared.job.files.clone(),
        options.interrupt.clone(),
        deadline,
    )
    .on(cores, 1, prepared.gpu);
    execute(
        store,
        prepared,
        &parcel.inputs(store),
        parcel.provenance.clone(),
        &context,
    )
    .inspect_err(|_| {
        // `scancel` signals a job's processes one by one, and ours may be the last.
        std::thread::sleep(std::time::Duration::from_millis(200));
    })?;
    Ok(Event::Done {
        ran: true,
        warnings: context.warnings(),
    })
}
