//! Whether a line that the manual shows is the line that was printed.
//!
//! Counts and all other words must be equal. Only what differs between runs, machines or builds is let go: the values
//! of times and hashes, and the last digit of a computed number. In the manual, `…` stands for any text.

const ANY_TEXT: &str = "…";
const UNITS_OF_TIME: [&str; 3] = ["h", "min", "s"];
const PUNCTUATION: [char; 10] = ['(', ')', '[', ']', ',', ';', '=', '/', '`', '…'];
const SHORTEST_HASH: usize = 8;
/// Tables round to this many digits. A number with fewer was typed, or is exact.
const ROUNDED_DIGITS: usize = 4;
/// Two units in the last digit of 1.000.
const TOLERANCE: f64 = 2e-3;

pub fn is_shown(shown: &str, printed: &str) -> bool {
    all_match(&tokens(shown), &tokens(printed))
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    /// Such as `37 min 7 s`.
    Duration,
    /// Such as `2026-01-31T12:00:00Z`.
    Moment,
    Word(&'a str),
}

fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for word in words(line) {
        let follows_number =
            matches!(tokens.last(), Some(Token::Word(last)) if last.parse::<f64>().is_ok());
        if follows_number && UNITS_OF_TIME.contains(&word) {
            tokens.pop();
            if tokens.last() != Some(&Token::Duration) {
                tokens.push(Token::Duration);
            }
        } else if humantime::parse_rfc3339(word).is_ok() {
            tokens.push(Token::Moment);
        } else {
            tokens.push(Token::Word(word));
        }
    }
    tokens
}

/// Each mark of punctuation is a word of its own.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace()
        .flat_map(|text| text.split_inclusive(PUNCTUATION))
        .flat_map(|text| {
            let word = text.trim_end_matches(PUNCTUATION);
            [word, &text[word.len()..]]
        })
        .filter(|word| !word.is_empty())
}

fn all_match(shown: &[Token], printed: &[Token]) -> bool {
    match (shown, printed) {
        ([], _) => printed.is_empty(),
        ([Token::Word(ANY_TEXT), rest @ ..], _) => {
            (0..=printed.len()).any(|skipped| all_match(rest, &printed[skipped..]))
        }
        (_, []) => false,
        ([first, rest @ ..], [other, others @ ..]) => {
            matches(*first, *other) && all_match(rest, others)
        }
    }
}

fn matches(shown: Token, printed: Token) -> bool {
    match (shown, printed) {
        (Token::Word(shown), Token::Word(printed)) => {
            shown == printed || are_hashes(shown, printed) || are_close(shown, printed)
        }
        _ => shown == printed,
    }
}

/// A printed hash may happen to have no letter. The shown one needs a letter, to tell it from a count.
fn are_hashes(shown: &str, printed: &str) -> bool {
    let (shown, shown_suffix) = split_digits(shown);
    let (printed, printed_suffix) = split_digits(printed);
    shown.len() >= SHORTEST_HASH
        && shown.contains(char::is_alphabetic)
        && shown.len() == printed.len()
        && shown_suffix == printed_suffix
}

/// The leading hexadecimal digits, and what follows them, such as `-dirty`.
fn split_digits(word: &str) -> (&str, &str) {
    let suffix = word.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    word.split_at(word.len() - suffix.len())
}

fn are_close(shown: &str, printed: &str) -> bool {
    match (rounded(shown), rounded(printed)) {
        (Some(shown), Some(printed)) => (shown - printed).abs() <= TOLERANCE * shown.abs(),
        _ => false,
    }
}

fn rounded(word: &str) -> Option<f64> {
    let mantissa = word.split('e').next()?;
    let significant = mantissa.trim_start_matches(['-', '0', '.']);
    let digits = significant.chars().filter(char::is_ascii_digit).count();
    let is_rounded = mantissa.contains('.') && digits >= ROUNDED_DIGITS;
    word.parse().ok().filter(|_| is_rounded)
}

#[test]
fn times_hashes_and_last_digits_may_differ() {
    for (shown, printed) in [
        ("2 ran, 1 cached in 0.41 s", "2 ran,  1 cached in 1 min 3 s"),
        ("in 1 h 2 min, with", "in 7 s, with"),
        ("at 2026-12-27T12:00:19Z, by", "at 2027-01-01T09:10:11Z, by"),
        ("(train, code f8e655f905ad)", "(train, code 0123456789ab)"),
        ("commit 5f0c1b7e92-dirty", "commit 1234567890-dirty"),
        ("0.002946 9.999e-13", "0.002947 1.000e-12"),
        ("(… of … runs), seed …", "(40 of 40 runs), seed 17"),
        ("with stop: …", "with stop: {loss: 1e-12}"),
    ] {
        assert!(is_shown(shown, printed), "`{shown}` is not `{printed}`");
    }
}

#[test]
fn counts_values_and_words_may_not() {
    for (shown, printed) in [
        ("64 ran, 0 cached", "0 ran, 64 cached"),
        ("identical (9 of 9 files)", "identical (8 of 9 files)"),
        ("square (n=4)", "square (n=3)"),
        ("steps: 20000000", "steps: 20000001"),
        ("figures/fig-5.3", "figures/fig-5.4"),
        ("3 0.9300", "3 0.9200"),
        ("0.002946", "0.02946"),
        ("version 3.10", "version 3.1"),
        ("3 tasks 12 s", "4 tasks 12 s"),
        ("420 12 s", "42 12 s"),
        ("ran in 12 s", "ran in"),
        ("71ca6c2154a1 raw", "------------ raw"),
        ("commit 5f0c1b7e92", "commit 5f0c1b7e92-dirty"),
        ("1 ran", "1 ran, 2 failed"),
        ("(… of 40 runs)", "(39 of 41 runs)"),
    ] {
        assert!(!is_shown(shown, printed), "`{shown}` is `{printed}`");
    }
}
