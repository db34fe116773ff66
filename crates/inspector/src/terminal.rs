//! A conversation as lines of text.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use console::Style;
use interop_judge::{Monitor, Schema};
use interop_logs::{Recording, in_two_stages};
use interop_report::{Outcome, Progress, Status, printable, shortened, write_happened};
use interop_timeline::{Entry, Kind, Timeline, duration, text_of};
use interop_transcript::{Event, Side, What};

use crate::Filter;
use crate::findings::{Findings, place};

/// The width of an event's number, time and sender.
const MARGIN: usize = 24;
const DETAIL_CHARS: usize = 160;

/// What `acp-run show` is asked for.
#[derive(Debug, Default)]
pub struct Show {
    /// Which events.
    pub filter: Filter,
    /// Print each event whole, and join no chunks.
    pub frames: bool,
    /// Print events as they are recorded, and never end.
    pub follow: bool,
}

/// Why a recording was not shown, or not all of it.
#[derive(Debug, thiserror::Error)]
pub enum ShowError {
    #[error(transparent)]
    Read(#[from] interop_logs::Error),
    #[error("cannot print: {0}")]
    Print(#[from] io::Error),
    #[error("no event fits the filter")]
    NothingFits,
}

/// Prints a recording on standard output. A closed pipe is no error.
pub fn show(file: &Path, show: &Show) -> Result<(), ShowError> {
    let mut printer = Printer::new(show.frames);
    let shown = if show.follow {
        follow(file, show, &mut printer)
    } else {
        whole(file, show, &mut printer)
    };
    match shown.and_then(|()| Ok(printer.out.flush()?)) {
        Err(ShowError::Print(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

/// A recording, as far as it has been read.
struct Reading {
    timeline: Timeline,
    monitor: Monitor,
    findings: Findings,
}

impl Reading {
    fn of(recording: &Recording) -> Self {
        let mut timeline = Timeline::default();
        recording.unheard.inspect(|&side| timeline.lacks_responses_of(side));
        let monitor = recording.monitor(Schema::default());
        Self { timeline, monitor, findings: Findings::default() }
    }

    fn take(&mut self, event: &Event) -> Option<Entry> {
        judge(&mut self.monitor, &mut self.findings, event);
        self.timeline.describe(event)
    }
}

fn judge(monitor: &mut Monitor, findings: &mut Findings, event: &Event) {
    monitor.observe(event);
    findings.update(monitor.findings(), monitor.latest().iter().copied(), event.seq);
}

fn whole(file: &Path, show: &Show, printer: &mut Printer) -> Result<(), ShowError> {
    let mut recording = Recording::open(file)?;
    let Reading { mut timeline, mut monitor, mut findings } = Reading::of(&recording);
    let mut entries = Vec::new();
    let events = Progress::counting(format!("reading {}", file.display()), &mut recording);
    let read = in_two_stages(
        events,
        |event| timeline.describe(event),
        |event, entry| {
            judge(&mut monitor, &mut findings, &event);
            entries.extend(entry.map(|entry| (event, entry)));
        },
    );
    findings.complete(&monitor.finish().findings);
    printer.happened(&timeline)?;
    let was_empty = entries.is_empty();
    entries.retain(|(event, entry)| show.filter.fits(event, entry, &findings));
    for (event, entry) in &entries {
        printer.event(event, entry)?;
        printer.findings(&findings, &findings.at(event.seq..=event.seq), event.seq)?;
    }
    recording.notes().iter().try_for_each(|note| printer.note(note))?;
    printer.end_text()?;
    printer.out.flush()?;
    read?;
    // That a recording has no finding is an answer.
    let is_mistake = entries.is_empty() && !was_empty && show.filter.finding.is_none();
    if is_mistake { Err(ShowError::NothingFits) } else { Ok(()) }
}

fn follow(file: &Path, show: &Show, printer: &mut Printer) -> Result<(), ShowError> {
    loop {
        let mut recording = Recording::follow(file, || {})?;
        let mut reading = Reading::of(&recording);
        let mut is_told = false;
        for event in &mut recording {
            let event = event?;
            if let Some(entry) =
                reading.take(&event).filter(|it| show.filter.fits(&event, it, &reading.findings))
            {
                printer.event(&event, &entry)?;
                is_told = false;
            }
            // A finding may be about an earlier event, and is printed once it is certain.
            let is_wanted = |index: &usize| {
                let id = &reading.findings.all[*index].id;
                show.filter.finding.as_ref().is_none_or(|rule| id.starts_with(rule))
            };
            let latest: Vec<_> =
                reading.monitor.latest().iter().copied().filter(is_wanted).collect();
            printer.findings(&reading.findings, &latest, event.seq)?;
            if matches!(event.what, What::Exit { .. }) {
                printer.happened(&reading.timeline)?;
                is_told = true;
            }
            printer.out.flush()?;
        }
        if !is_told {
            printer.happened(&reading.timeline)?;
        }
        if !recording.is_streamed() || !file.is_file() {
            return Ok(recording.notes().iter().try_for_each(|note| printer.note(note))?);
        }
        printer.note("a new recording has taken the file's name")?;
        printer.out.flush()?;
    }
}

struct Printer {
    out: BufWriter<io::Stdout>,
    is_whole: bool,
    is_first: bool,
    /// The connection and session of the last event that had one.
    place: (u64, Option<String>),
    /// The first chunk of the text whose last line is still open, and its connection.
    text: Option<(u64, Entry)>,
    /// That text has ended a line, and the next has not been begun.
    owes_line: bool,
}

impl Printer {
    fn new(is_whole: bool) -> Self {
        let out = BufWriter::new(io::stdout());
        Self { out, is_whole, is_first: true, place: (1, None), text: None, owes_line: false }
    }

    fn happened(&mut self, timeline: &Timeline) -> io::Result<()> {
        self.end_text()?;
        if !std::mem::take(&mut self.is_first) {
            writeln!(self.out)?;
        }
        write_happened(&mut self.out, &timeline.happened(None).lines(), console::colors_enabled())
    }

    fn note(&mut self, note: &str) -> io::Result<()> {
        self.end_text()?;
        writeln!(self.out, "note: {}", printable(note))
    }

    fn event(&mut self, event: &Event, entry: &Entry) -> io::Result<()> {
        self.is_first = false;
        if self
            .text
            .as_ref()
            .is_some_and(|(conn, first)| *conn == event.conn && entry.continues(first))
        {
            return self.more_text(&entry.detail);
        }
        self.end_text()?;
        self.heading(event.conn, entry.session.as_deref())?;
        let dim = Style::new().dim();
        let (sender, style) = match entry.from {
            Some(Side::Client) => ("client", Style::new().blue()),
            Some(Side::Agent) => ("agent", Style::new().magenta()),
            None => ("", Style::new().dim()),
        };
        let label = match entry.kind {
            Kind::Error | Kind::Unreadable => Style::new().red().bold(),
            _ => style.clone().bold(),
        };
        let place = format!("{:>6} {:>9.3}", format!("#{}", event.seq), event.us as f64 / 1e6);
        let (place, sender) = (dim.apply_to(place), style.apply_to(format!("{sender:<6}")));
        write!(self.out, "{place} {sender} {}", label.apply_to(printable(&entry.title())))?;
        if let Some(took) = entry.took_us.filter(|&us| us > 0) {
            write!(self.out, " {}", dim.apply_to(format!("after {}", duration(took))))?;
        }
        if self.is_whole || matches!(entry.kind, Kind::Text | Kind::Thought) {
            (self.text, self.owes_line) = (Some((event.conn, entry.clone())), true);
            self.more_text(&if self.is_whole {
                text_of(&event.what)
            } else {
                entry.detail.as_str().into()
            })?;
            return if self.is_whole { self.end_text() } else { Ok(()) };
        }
        let gap = if entry.detail.is_empty() { "" } else { "  " };
        writeln!(self.out, "{gap}{}", printable(&shortened(&entry.detail, DETAIL_CHARS)))
    }

    /// Says where the events from here on belong, if that has changed.
    fn heading(&mut self, conn: u64, session: Option<&str>) -> io::Result<()> {
        let is_other_session = session.is_some() && session != self.place.1.as_deref();
        let words = [
            (conn != self.place.0).then(|| format!("connection {conn}")),
            session.filter(|_| is_other_session).map(|id| format!("session {}", printable(id))),
        ];
        let words: Vec<_> = words.into_iter().flatten().collect();
        if words.is_empty() {
            return Ok(());
        }
        self.place = (conn, session.map(str::to_owned));
        writeln!(
            self.out,
            "{:MARGIN$}{}",
            "",
            Style::new().dim().apply_to(format!("── {}", words.join(", ")))
        )
    }

    /// Each line of a peer's text stands behind a bar, so that it cannot pass for one of ours.
    fn more_text(&mut self, text: &str) -> io::Result<()> {
        for line in text.split_inclusive('\n') {
            if self.owes_line {
                write!(self.out, "\n{:MARGIN$}{} ", "", Style::new().dim().apply_to("│"))?;
            }
            self.owes_line = line.ends_with('\n');
            let line = line.trim_end_matches(['\n', '\r']).replace('\t', "    ");
            write!(self.out, "{}", printable(&line))?;
        }
        Ok(())
    }

    fn end_text(&mut self) -> io::Result<()> {
        self.text.take().map_or(Ok(()), |_| writeln!(self.out))
    }

    fn findings(&mut self, findings: &Findings, indexes: &[usize], seq: u64) -> io::Result<()> {
        for finding in indexes.iter().map(|&index| &findings.all[index]) {
            let Outcome { id, status, detail, .. } = finding;
            let style = match status {
                Status::Fail => Style::new().red(),
                Status::Warn => Style::new().yellow(),
                _ => Style::new().cyan(),
            };
            let level = finding.level.clone().filter(|_| *status != Status::Note);
            let side = finding.side.map(|side| side.to_string());
            let first =
                place(finding).filter(|&first| first != seq).map(|first| format!("see #{first}"));
            let facts: Vec<_> = [level, side, first].into_iter().flatten().collect();
            let path = finding.path.as_ref().map(|path| format!(", at {path}")).unwrap_or_default();
            let detail = &format!("{detail}{path}");
            let name = style.bold().apply_to(format!("{} {id}", status.to_string().to_uppercase()));
            self.end_text()?;
            writeln!(
                self.out,
                "{:MARGIN$}{name} ({}): {}",
                "",
                facts.join(", "),
                printable(detail)
            )?;
        }
        Ok(())
    }
}
