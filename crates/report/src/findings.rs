//! A judged run as people read it: what broke and where, then the counts, then the verdict.

use std::io::{self, Write};

use console::{Style, measure_text_width};

use crate::{Evidence, Harm, Outcome, Run, Status, print_text, printable, shortened};

/// How many columns of a frame are shown before its mark, and in all.
const LEAD_CHARS: usize = 36;
const FRAME_CHARS: usize = 96;
const CODE_DETAIL_CHARS: usize = 140;

/// Prints a judged run on standard output, in colour on a terminal. A closed pipe is no error.
pub fn print_findings(run: &Run) -> io::Result<()> {
    let mut page = Vec::new();
    write_findings(&mut page, run, console::colors_enabled())?;
    print_text(page)
}

/// Writes a judged run: what happened, or who was judged; failures and warnings, the most harmful first; expected
/// failures and notes; why anything was blocked; the counts; what was not shown; and the verdict.
pub fn write_findings(out: &mut dyn Write, run: &Run, colour: bool) -> io::Result<()> {
    let mut page = Page { out, colour };
    page.heading(run)?;
    let mut breaches: Vec<_> =
        run.results.iter().filter(|it| matches!(it.status, Status::Fail | Status::Warn)).collect();
    breaches.sort_by_key(|it| (it.harm, it.status != Status::Fail));
    let codes = breaches.split_off(breaches.partition_point(|it| it.harm != Harm::ErrorCode));
    breaches.into_iter().try_for_each(|outcome| page.outcome(outcome))?;
    page.error_codes(&codes)?;
    for status in [Status::Xfail, Status::Note] {
        for outcome in run.results.iter().filter(|outcome| outcome.status == status) {
            page.outcome(outcome)?;
        }
    }
    let mut reasons = Vec::new();
    for outcome in run.results.iter().filter(|outcome| outcome.status == Status::Blocked) {
        if !reasons.contains(&&outcome.detail) {
            reasons.push(&outcome.detail);
            writeln!(page.out, "{} {}", page.label(Status::Blocked), printable(&outcome.detail))?;
        }
    }
    for note in &run.notes {
        writeln!(page.out, "note: {}", printable(note))?;
    }
    page.summary(run)
}

/// Writes the lines of [`Run::happened`], and an empty one.
pub fn write_happened(out: &mut dyn Write, lines: &[String], colour: bool) -> io::Result<()> {
    let title = Style::new().force_styling(colour).bold().apply_to("What happened:");
    let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    writeln!(out, "{title} {}\n", lines.join("\n  "))
}

/// Writes one result as [`write_findings`] does.
pub fn write_outcome(out: &mut dyn Write, outcome: &Outcome, colour: bool) -> io::Result<()> {
    Page { out, colour }.outcome(outcome)
}

struct Page<'a> {
    out: &'a mut dyn Write,
    colour: bool,
}

impl Page<'_> {
    fn heading(&mut self, run: &Run) -> io::Result<()> {
        if !run.happened.is_empty() {
            return write_happened(self.out, &run.happened, self.colour);
        }
        let names = run.peers.iter().map(|peer| format!("{} {}", peer.name, peer.version));
        let names: Vec<_> = names.map(|name| shortened(name.trim(), 80).into_owned()).collect();
        if names.is_empty() {
            return Ok(());
        }
        writeln!(self.out, "{}\n", self.style().bold().apply_to(printable(&names.join(" and "))))
    }

    /// Several are one block, with a line for each.
    fn error_codes(&mut self, outcomes: &[&Outcome]) -> io::Result<()> {
        let [first, _, ..] = outcomes else {
            return outcomes.iter().try_for_each(|outcome| self.outcome(outcome));
        };
        writeln!(
            self.out,
            "{} error codes: {} bad requests got another answer than the spec suggests",
            self.label(first.status),
            outcomes.len()
        )?;
        let width = outcomes.iter().map(|it| it.id.len()).max().unwrap_or_default();
        for outcome in outcomes {
            let (label, id) = (self.label(outcome.status), printable(&outcome.id));
            // The cause of a wrong answer has the code, without the rest of the frame.
            let cause =
                outcome.cause.as_ref().filter(|it| it.starts_with("wanted") && !it.contains('…'));
            let detail = shortened(cause.unwrap_or(&outcome.detail), CODE_DETAIL_CHARS);
            writeln!(self.out, "  {label} {id:<width$} {}", printable(&detail))?;
        }
        writeln!(self.out, "  `acp-run explain ID` has each rule, and `--only ID` repeats it.\n")
    }

    fn outcome(&mut self, outcome: &Outcome) -> io::Result<()> {
        let rule = outcome.rule.as_ref().filter(|&rule| *rule != outcome.id);
        let side = outcome.side.map(|side| side.to_string());
        let times = outcome.count.filter(|&count| count > 1).map(|count| format!("{count} times"));
        let level = outcome.level.as_ref().filter(|&level| *level != outcome.status.to_string());
        let version = outcome.protocol.map(|number| format!("v{number}"));
        let facts: Vec<_> = [rule, version.as_ref(), level, side.as_ref(), times.as_ref()]
            .into_iter()
            .flatten()
            .map(|fact| printable(fact))
            .collect();
        let facts =
            if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
        let id = self.style().bold().apply_to(printable(&outcome.id));
        let label = self.label(outcome.status);
        writeln!(self.out, "{label} {id}{facts}: {}", printable(&outcome.detail))?;
        self.field("why", outcome.reason.as_deref())?;
        self.field("walk", outcome.walk.as_deref())?;
        // A note is nothing to act on, and must not push the failures off the screen.
        if outcome.status == Status::Note {
            return self
                .field("rerun", outcome.rerun.as_deref().filter(|_| outcome.walk.is_some()));
        }
        self.field("rule", outcome.expected.as_deref())?;
        self.field("spec", outcome.spec.as_deref())?;
        self.field("at", outcome.path.as_deref())?;
        for frame in &outcome.frames {
            self.frame(frame)?;
        }
        self.field("rerun", outcome.rerun.as_deref())?;
        writeln!(self.out)
    }

    fn field(&mut self, name: &str, value: Option<&str>) -> io::Result<()> {
        let Some(value) = value else { return Ok(()) };
        let name = self.style().dim().apply_to(format!("{name:<6}"));
        writeln!(self.out, "  {name}{}", printable(value))
    }

    fn frame(&mut self, frame: &Evidence) -> io::Result<()> {
        let [before, marked, after] = window(frame);
        let head = format!("  #{} {:<6} ", frame.seq, frame.from);
        let indent = head.len() + measure_text_width(&before);
        let width = measure_text_width(&marked);
        let mark = self.style().red().bold();
        let head = self.style().dim().apply_to(head);
        writeln!(self.out, "{head}{before}{}{after}", mark.apply_to(marked))?;
        if width > 0 {
            writeln!(self.out, "{:indent$}{}", "", mark.apply_to("^".repeat(width)))?;
        }
        Ok(())
    }

    fn summary(&mut self, run: &Run) -> io::Result<()> {
        let tally = run.tally();
        if !tally.is_empty() {
            writeln!(self.out, "{tally}")?;
        }
        if let Some(gaps) = &run.not_shown {
            writeln!(self.out, "Not shown to work: {}", printable(gaps))?;
        }
        let verdict = self.label(run.status.into());
        let aside =
            if run.advisory { "; it does not count unless you pass --protocol" } else { "" };
        writeln!(self.out, "{verdict} {}{aside}", printable(&run.name))
    }

    fn label(&self, status: Status) -> String {
        let style = match status {
            Status::Pass => self.style().green(),
            Status::Fail => self.style().red(),
            Status::Warn | Status::Blocked => self.style().yellow(),
            _ => self.style().cyan(),
        };
        style.bold().apply_to(status.to_string().to_uppercase()).to_string()
    }

    fn style(&self) -> Style {
        Style::new().force_styling(self.colour)
    }
}

/// What fits on a line of a frame's text before, in and after its mark.
fn window(frame: &Evidence) -> [String; 3] {
    let [before, marked, after] = frame.parts().map(printable);
    let length = |part: &str| part.chars().count();
    let lead = LEAD_CHARS.max(FRAME_CHARS.saturating_sub(length(&marked) + length(&after)));
    let before = match length(&before).saturating_sub(lead) {
        0 => before.into_owned(),
        excess => std::iter::once('…').chain(before.chars().skip(excess)).collect(),
    };
    let room = FRAME_CHARS.saturating_sub(length(&before));
    let after = match room.checked_sub(length(&marked)) {
        Some(rest) => shortened(&after, rest).into_owned(),
        None => String::new(),
    };
    [before, shortened(&marked, room.max(LEAD_CHARS)).into_owned(), after]
}

#[cfg(test)]
mod tests {
    use interop_transcript::Side;

    use super::*;

    fn failure(text: &str, mark: (usize, usize)) -> Outcome {
        let text = text.to_owned();
        Outcome {
            side: Some(Side::Agent),
            level: Some("MUST".to_owned()),
            count: Some(3),
            spec: Some("https://example.com/spec".to_owned()),
            rerun: Some("acp-run lint t.jsonl".to_owned()),
            frames: vec![Evidence { seq: 7, conn: 1, from: Side::Agent, text, mark: Some(mark) }],
            ..Outcome::new("prompt.1", Status::Fail, "no such stop reason")
        }
    }

    fn page(results: Vec<Outcome>, colour: bool) -> String {
        let mut out = Vec::new();
        write_findings(&mut out, &Run::new("t.jsonl", 0.0, results), colour).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn failures_come_first_with_their_place_marked() {
        let results = vec![
            Outcome::new("rpc.1", Status::Pass, ""),
            Outcome { status: Status::Note, level: Some("note".into()), ..failure("{}", (0, 2)) },
            Outcome::new("init.8", Status::Warn, "no agentInfo"),
            failure(r#"{"語":1,"stopReason":"done"}"#, (22, 28)),
        ];
        let expected = r#"FAIL prompt.1 (MUST, agent, 3 times): no such stop reason
  spec  https://example.com/spec
  #7 agent  {"語":1,"stopReason":"done"}
                                 ^^^^^^
  rerun acp-run lint t.jsonl

WARN init.8: no agentInfo

NOTE prompt.1 (agent, 3 times): no such stop reason
1 failed, 1 warned, 1 noted, 1 held
FAIL t.jsonl
"#;
        assert_eq!(page(results.clone(), false), expected);
        assert_eq!(console::strip_ansi_codes(&page(results, true)), expected);
    }

    #[test]
    fn a_long_frame_is_cut_around_its_mark() {
        let text = format!("{}HERE{}", "a".repeat(500), "b".repeat(500));
        let page = page(vec![failure(&text, (500, 504))], false);
        let lines: Vec<_> = page.lines().skip(2).take(2).collect();
        let column = |line: &str, c| line.chars().position(|found| found == c);
        assert_eq!(column(lines[0], 'H'), column(lines[1], '^'));
        assert!(lines[0].chars().count() < 120, "{page}");
    }

    #[test]
    fn a_peer_cannot_steer_the_terminal() {
        let page = page(vec![failure("é\u{1b}[2J\nPASS forged", (1, 99))], false);
        assert!(!page.contains('\u{1b}') && !page.contains("\nPASS"), "{page}");
    }
}
