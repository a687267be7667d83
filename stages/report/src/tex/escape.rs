//! Any text as LaTeX that compiles in pdflatex with no package.

const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";
const LOWERED: &str = "₀₁₂₃₄₅₆₇₈₉₊₋";
const SCRIPTED: &str = "0123456789+-";

/// LaTeX's default font encoding has the Latin letters and signs up to U+017F, but for these.
const LATIN_GAPS: &str = "«»ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲųſ";
const OTHER_TEXT: &str = "–—‘’“”†‡•…‰€™ȘșȚț";

pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        let scripts = [(RAISED, '^'), (LOWERED, '_')];
        if let Some((forms, sign)) = scripts.into_iter().find(|(forms, _)| forms.contains(c)) {
            let more = std::iter::from_fn(|| rest.next_if(|next| forms.contains(*next)));
            let plain = |form| {
                SCRIPTED
                    .chars()
                    .nth(forms.chars().position(|own| own == form)?)
            };
            let script: String = [c].into_iter().chain(more).filter_map(plain).collect();
            escaped += &format!(r"\ensuremath{{{{}}{sign}{{{script}}}}}");
            continue;
        }
        // In mathematics, a bare comma would get a space after it.
        let follows_digit = escaped.ends_with(|last: char| last.is_ascii_digit());
        if c == ',' && follows_digit && rest.peek().is_some_and(char::is_ascii_digit) {
            escaped += "{,}";
            continue;
        }
        escaped += &character(c);
        // Two of these would merge into a dash or a quotation mark.
        if "-',".contains(c) && rest.peek() == Some(&c) {
            escaped += "{}";
        }
    }
    escaped
}

fn character(c: char) -> String {
    if let Some(name) = respline_table::notation::name_of(c) {
        return format!(r"\ensuremath{{\{name}}}");
    }
    match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!(r"\{c}"),
        // After `\\`, these would be read as its options.
        '[' | ']' | '*' => format!("{{{c}}}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        '`' => r"\textasciigrave{}".to_owned(),
        '"' => r"\texttt{\symbol{34}}".to_owned(),
        '−' => r"\ensuremath{-}".to_owned(),
        '\u{a0}' => "~".to_owned(),
        _ if c.is_control() || c.is_whitespace() => " ".to_owned(),
        // Only XeTeX and LuaTeX have `\Umathchar`, and only they take any character.
        _ if is_beyond_pdflatex(c) => {
            format!(
                r"\ifdefined\Umathchar{{}}{c}\else{{[U+{:04X}]}}\fi{{}}",
                u32::from(c)
            )
        }
        _ => c.to_string(),
    }
}

/// Whether pdflatex will show its code point in place of `c`.
pub fn is_beyond_pdflatex(c: char) -> bool {
    let is_latin = c <= '\u{17f}' && !LATIN_GAPS.contains(c);
    let is_listed = [RAISED, LOWERED, OTHER_TEXT, "−"]
        .iter()
        .any(|list| list.contains(c));
    !(is_latin || is_listed || c.is_whitespace() || respline_table::notation::name_of(c).is_some())
}
