use std::fs;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::*;
use crate::key::{Device, Ingredients};
use crate::monitor::Event;
use crate::overrides::Overrides;
use crate::transport::Access;

fn store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join("cache"), Monitor::default()).unwrap();
    store.prepare().unwrap();
    (folder, store)
}

/// A stored record with one output.
fn result(store: &Store, name: &str, content: &[u8]) -> Record {
    let ingredients = Ingredients::new("kind", name, Device::Cpu);
    let record = Record {
        key: ingredients.key(),
        ingredients,
        outputs: vec![Output::new(
            name.into(),
            store.put_bytes(content).unwrap(),
            false,
        )],
        sources: None,
        log: Log::default(),
        provenance: Provenance::default(),
        accepted: None,
        watched: None,
    };
    store.put_record(Shelf::Records, &record).unwrap();
    record
}

#[test]
fn every_way_in_gives_the_same_blob_and_every_way_out_the_same_bytes() {
    let (folder, store) = store();
    let mut random = fastrand::Rng::with_seed(0);
    for size in [0, 1, 4095, 4096, 4097, (256 << 10) + 1, (1 << 20) + 3] {
        let bytes = Vec::from_iter((0..size).map(|_| random.u8(..)));
        let path = folder.path().join("f");
        fs::write(&path, &bytes).unwrap();
        let blob = store.put_copy(&path, "f").unwrap();
        assert_eq!(blob.hash, blake3::hash(&bytes).into());
        assert_eq!(store.adopt(&path, "f").unwrap(), blob);
        assert!(!path.exists());
        assert_eq!(store.put_bytes(&bytes).unwrap(), blob);
        assert!(store.read_blob(blob).unwrap() == bytes);
        let output = Output::new("f".into(), blob, false);
        store
            .copy_out(&output, &mut File::create(&path).unwrap())
            .unwrap();
        assert!(fs::read(&path).unwrap() == bytes);
    }
    assert!(store.litter().is_empty());
}

#[test]
fn a_damaged_blob_is_never_read_and_its_result_is_forgotten() {
    let (_folder, store) = store();
    let [first, second] = ["one", "two"].map(|name| result(&store, name, name.as_bytes()));
    for record in [&first, &second] {
        fs::write(store.path(Shelf::Blobs, record.outputs[0].hash), "bad").unwrap();
    }
    assert!(
        store
            .read_blob(first.outputs[0].blob())
            .unwrap_err()
            .is::<Damaged>()
    );
    assert!(store.lookup(first.key).unwrap().is_none());
    assert!(store.lookup(second.key).unwrap().is_none());
}

#[test]
fn a_copy_that_meets_damage_starts_again_from_the_remote() {
    let (folder, store) = store();
    let access = Access {
        to_write: true,
        instance_credentials: false,
    };
    let address = folder.path().join("remote");
    let remote = Remote::open(address.to_str().unwrap(), access, &store.monitor).unwrap();
    let output = result(&store, "f", b"good").outputs.remove(0);
    store.push_blob(&remote, &output, false).unwrap();
    fs::write(store.path(Shelf::Blobs, output.hash), "longer and bad").unwrap();
    let copy = folder.path().join("copy");
    let store = store.with_remote(remote).unwrap();
    store
        .copy_out(&output, &mut File::create(&copy).unwrap())
        .unwrap();
    assert_eq!(fs::read(copy).unwrap(), b"good");
}

#[test]
fn a_record_with_any_byte_changed_or_an_escaping_name_is_no_result() {
    let (_folder, store) = store();
    let record = result(&store, "f", b"content");
    let bytes = record.encode();
    assert!(Done::decode(&bytes, record.key).is_some());
    for index in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[index] ^= 1;
        assert!(Done::decode(&changed, record.key).is_none());
        assert!(Done::decode(&bytes[..index], record.key).is_none());
    }
    for name in ["../f", "/f", ""] {
        assert!(
            store
                .lookup(result(&store, name, b"").key)
                .unwrap()
                .is_none()
        );
    }
}

#[test]
fn the_index_spares_a_second_hash_and_is_ignored_if_damaged() {
    let (folder, store) = store();
    let store = Arc::new(store);
    let path = folder.path().join("f");
    fs::write(&path, "content").unwrap();
    let index = || FileIndex::new(store.clone(), folder.path());
    // A false entry shows whether the file is read.
    let planted = Hash::of(b"planted");
    let first = index();
    first.note(&path, &path.metadata().unwrap(), planted);
    first.save();
    assert_eq!(index().look_at(&path).unwrap().blob.hash, planted);

    let saved = store.index_of(folder.path());
    let mut bytes = fs::read(&saved).unwrap();
    bytes[40] ^= 1;
    fs::write(saved, bytes).unwrap();
    assert_eq!(index().look_at(&path).unwrap().blob, Blob::of(b"content"));
}

#[test]
fn edits_within_one_tick_of_the_clock_are_all_seen() {
    let (folder, store) = store();
    let index = FileIndex::new(Arc::new(store), folder.path());
    let path = folder.path().join("f");
    for round in 100..1000 {
        fs::write(&path, round.to_string()).unwrap();
        assert_eq!(
            index.look_at(&path).unwrap().blob,
            Blob::of(round.to_string().as_bytes())
        );
    }
}

#[test]
fn long_work_reports_its_progress_and_can_be_interrupted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge");
    File::create(&path).unwrap().set_len(1 << 40).unwrap();
    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = reports.clone();
    let monitor = Monitor::new(move |event| {
        if let Event::Measured { work, total, .. } = event {
            heard.lock().unwrap().push((work.to_owned(), total));
        }
    });
    let store = Store::open(folder.path(), monitor).unwrap();
    std::thread::scope(|scope| {
        let hashing = scope.spawn(|| store.hash_file(&path, "huge"));
        while reports.lock().unwrap().is_empty() {
            std::thread::yield_now();
        }
        store.monitor.interrupt.store(true, Relaxed);
        assert!(hashing.join().unwrap().is_err());
    });
    assert_eq!(
        reports.lock().unwrap()[0],
        ("hashing `huge`".to_owned(), 1 << 40)
    );
}

#[test]
fn a_variant_keeps_all_its_journals_in_order() {
    let (folder, store) = store();
    let variant = store.variant(&folder.path().join("pipeline.yaml"), &Overrides::default());
    for run in 0..12 {
        let mut journal = Journal::empty(variant.clone());
        journal.keys.0.insert(run.to_string(), Default::default());
        store.put_journal(&journal, &Default::default()).unwrap();
    }
    let run = |age| {
        store
            .journal(&variant, age)
            .unwrap()?
            .keys
            .0
            .into_keys()
            .next()
    };
    assert_eq!(
        [run(0), run(11), run(12)],
        [Some("11".into()), Some("0".into()), None]
    );
}

#[test]
fn gc_holds_its_lock_on_a_file_that_is_open_for_writing() {
    use rustix::fs::{FlockOperation, fcntl_lock};
    let (_folder, store) = store();
    // NFS turns flock into this call, which refuses a file that is open only for reading.
    fcntl_lock(
        store.in_use.get().unwrap(),
        FlockOperation::NonBlockingLockExclusive,
    )
    .unwrap();
    let other = Store::open(&store.root, Monitor::default()).unwrap();
    assert!(
        store
            .monopolise()
            .unwrap_err()
            .to_string()
            .contains("another respline")
    );
    drop(other);
    store.monopolise().unwrap();
}

#[test]
fn each_releases_archive_gives_every_record_and_blob() {
    for release in ["2df94f6", "7ef6b0b"] {
        assert_eq!(records_and_blobs_in_archive(release), [5, 13]);
    }
}

fn records_and_blobs_in_archive(release: &str) -> [usize; 2] {
    let manifest = env!("CARGO_MANIFEST_DIR");
    let archive = format!("{manifest}/tests/fixtures/release-{release}/losses.zip");
    let (_folder, store) = store();
    let access = Access {
        to_write: false,
        instance_credentials: false,
    };
    let remote = Remote::open(&archive, access, &store.monitor).unwrap();
    let store = store.with_remote(remote).unwrap();
    let entries = zip::ZipArchive::new(fs::File::open(&archive).unwrap()).unwrap();
    let mut counts = [0, 0];
    for index in 0..entries.len() {
        let name = entries.name_for_index(index).unwrap().unwrap();
        let Some((_, key)) = name.rsplit_once('/').filter(|_| name.contains("records")) else {
            continue;
        };
        let done = store.lookup(key.parse().unwrap()).unwrap().unwrap();
        counts[0] += 1;
        for output in &done.outputs {
            let bytes = store.read_blob(output.blob()).unwrap();
            assert_eq!(Blob::of(&bytes), output.blob());
            counts[1] += 1;
        }
    }
    counts
}
