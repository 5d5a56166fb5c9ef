use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::log::Limits;
use super::*;

const ROOMY: Limits = Limits { file_size: 1 << 20, files: 4, denials: 1000 };
const TIGHT: Limits = Limits { file_size: 1000, files: 3, denials: 1000 };

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(records: usize, limits: Limits) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.add(records, Event::Run, limits);
        folder
    }

    fn log(&self, limits: Limits) -> Log {
        Log::open_in(self.0.path().to_owned(), limits).unwrap()
    }

    fn add(&self, records: usize, event: Event, limits: Limits) {
        let log = self.log(limits);
        (0..records).for_each(|_| log.append(record(event)).unwrap());
    }

    fn file(&self, index: usize) -> PathBuf {
        store::file_path(self.0.path(), store::numbers(self.0.path()).unwrap()[index])
    }

    fn head(&self) -> PathBuf {
        store::head_path(self.0.path())
    }

    fn summary(&self) -> Summary {
        read(self.0.path(), |_, _| Ok(())).unwrap()
    }

    /// The events of a log that verifies.
    fn events(&self) -> Vec<String> {
        let mut events = Vec::new();
        let summary = read(self.0.path(), |entry, _| {
            events.push(entry.event.clone());
            Ok(())
        });
        assert_eq!(summary.unwrap().fault, None);
        events
    }

    /// Asserts a fault that a later record does not cover up.
    #[track_caller]
    fn stays_broken(&self) {
        assert!(self.summary().fault.is_some());
        self.add(1, Event::Run, ROOMY);
        assert!(self.summary().fault.is_some());
    }
}

fn record(event: Event) -> Record {
    Record { event, skill: "demo".into(), ..Record::default() }
}

#[test]
fn a_writer_killed_at_any_byte_leaves_a_log_that_verifies_and_goes_on() {
    let folder = Folder::with(1, ROOMY);
    let (head, before) =
        (fs::read(folder.head()).unwrap(), fs::read(folder.file(0)).unwrap().len());
    folder.add(1, Event::Denial, ROOMY);
    let whole = fs::read(folder.file(0)).unwrap();
    for end in before..=whole.len() {
        fs::write(folder.head(), &head).unwrap();
        fs::write(folder.file(0), &whole[..end]).unwrap();
        assert_eq!(folder.events().len(), if end == whole.len() { 2 } else { 1 });
        folder.add(1, Event::Exit, ROOMY);
        let expected = match end {
            _ if end == before => &["run", "exit"][..],
            _ if end == whole.len() => &["run", "denial", "exit"],
            _ => &["run", "torn", "exit"],
        };
        assert_eq!(folder.events(), expected);
    }
}

#[test]
fn any_changed_byte_or_lost_end_is_found_and_stays_found() {
    let size = fs::read(Folder::with(2, ROOMY).file(0)).unwrap().len();
    for at in 0..size {
        let damages: [fn(&mut Vec<u8>, usize); 2] = [|bytes, at| bytes[at] ^= 1, Vec::truncate];
        for damage in damages {
            let folder = Folder::with(2, ROOMY);
            let mut bytes = fs::read(folder.file(0)).unwrap();
            damage(&mut bytes, at);
            fs::write(folder.file(0), bytes).unwrap();
            folder.stays_broken();
        }
    }
}

#[test]
fn records_that_are_dropped_repeated_or_reordered_are_found() {
    for order in [&[1, 2][..], &[0, 2], &[0, 2, 1], &[0, 1, 1, 2], &[0, 1, 2, 2]] {
        let folder = Folder::with(3, ROOMY);
        let text = fs::read_to_string(folder.file(0)).unwrap();
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        fs::write(folder.file(0), order.iter().map(|at| lines[*at]).collect::<String>()).unwrap();
        folder.stays_broken();
    }
}

#[test]
fn a_removed_file_is_found_whichever_it_is() {
    for index in 0..4 {
        let folder = Folder::with(40, TIGHT);
        fs::remove_file(if index < 3 { folder.file(index) } else { folder.head() }).unwrap();
        folder.stays_broken();
    }
}

#[test]
fn rotation_bounds_the_log_and_keeps_count_of_what_it_removed() {
    let folder = Folder::with(1, TIGHT);
    folder.add(2, Event::Denial, TIGHT);
    for _ in 0..100 {
        folder.add(1, Event::Run, TIGHT);
        let summary = folder.summary();
        assert_eq!((summary.fault, summary.denials), (None, 2));
    }
    assert_eq!(store::numbers(folder.0.path()).unwrap().len(), 3);
    assert!(folder.summary().pruned > 90);
}

#[test]
fn a_flood_of_denials_is_counted_and_pushes_nothing_out() {
    let folder = Folder::with(1, ROOMY);
    let log = folder.log(Limits { denials: 3, ..ROOMY });
    (0..6).for_each(|_| log.append(record(Event::Denial)).unwrap());
    log.append(record(Event::Exit)).unwrap();
    assert_eq!(
        folder.events(),
        ["run", "denial", "denial", "denial", "omitted", "omitted", "exit"]
    );
    assert_eq!(folder.summary().denials, 6);
}

#[test]
fn concurrent_writers_make_one_chain_that_verifies_at_every_moment() {
    let folder = Folder::with(0, ROOMY);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| folder.add(100, Event::Denial, Limits { file_size: 9000, ..ROOMY }));
        }
        (0..20).for_each(|_| assert_eq!(folder.summary().fault, None));
    });
    let summary = folder.summary();
    assert_eq!((summary.fault, summary.denials), (None, 400));
}

#[test]
fn a_skills_text_is_bounded_and_forges_no_line() {
    let folder = Folder::with(0, ROOMY);
    let skill = "a\"}\n{\"event\":\"exit\"}\u{9b}\u{202e}".to_owned();
    let path = Some("é".repeat(100_000));
    folder.log(ROOMY).append(Record { skill, path, ..Record::default() }).unwrap();
    assert_eq!(folder.events(), ["run"]);
    let text = fs::read_to_string(folder.file(0)).unwrap();
    assert!(text.len() < 1000 && !text.trim_end().contains(crate::text::is_invisible));
}

#[test]
fn a_log_of_a_later_format_is_left_alone() {
    let folder = Folder::with(1, ROOMY);
    let head = fs::read_to_string(folder.head()).unwrap();
    fs::write(folder.head(), head.replace("\"version\":1", "\"version\":2")).unwrap();
    let error = folder.log(ROOMY).append(record(Event::Run)).unwrap_err();
    assert!(error.message.contains("format version 2"), "{error}");
}

#[test]
fn timestamps_follow_the_calendar() {
    for (millis, text) in [
        (0, "1970-01-01T00:00:00.000Z"),
        (951_868_799_999, "2000-02-29T23:59:59.999Z"),
        (1_735_689_599_000, "2024-12-31T23:59:59.000Z"),
        (4_107_542_400_000, "2100-03-01T00:00:00.000Z"),
    ] {
        assert_eq!(record::timestamp(Duration::from_millis(millis)), text);
    }
}

#[test]
fn a_writer_notices_what_has_happened_since_its_last_record() {
    let folder = Folder::with(0, ROOMY);
    let log = folder.log(ROOMY);
    log.append(record(Event::Run)).unwrap();
    folder.add(1, Event::Proxy, ROOMY);
    log.append(record(Event::Exit)).unwrap();
    assert_eq!(folder.events(), ["run", "proxy", "exit"]);

    let whole = fs::read(folder.file(0)).unwrap();
    fs::write(folder.file(0), [&whole[..], b"{\"version"].concat()).unwrap();
    log.append(record(Event::Run)).unwrap();
    assert_eq!(folder.events()[3..], ["torn", "run"]);

    fs::remove_file(folder.file(0)).unwrap();
    log.append(record(Event::Release)).unwrap();
    assert!(fs::read_to_string(folder.file(1)).unwrap().contains("release"));
}
