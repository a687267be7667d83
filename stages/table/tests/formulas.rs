use respline_table::Formula;
use respline_table::Table;

fn value(text: &str) -> Result<Option<f64>, String> {
    let table = Table::row([
        ("a", 3_i64.into()),
        ("val.acc", 0.5.into()),
        ("train loss", 2.0.into()),
        ("inference_ms", 4.0.into()),
        ("gone", f64::NAN.into()),
        ("ok", true.into()),
    ]);
    let column = Formula::try_from(text.to_owned())?.over(&table);
    Ok(column.map_err(|error| error.to_string())?.cell(0).number())
}

#[test]
fn precedence_and_functions_are_pythons() {
    for (text, expected) in [
        ("1 + 2 * a", 7.0),
        ("1 / 2", 0.5),
        ("8 / 4 / 2", 1.0),
        ("8 - 4 - 2", 2.0),
        ("-a^2", -9.0),
        ("(-a)**2", 9.0),
        ("2^a^2", 512.0),
        ("(2^a)^2", 64.0),
        ("2^-1", 0.5),
        ("2^-a^2", 0.001_953_125),
        ("2^-1 * 4", 2.0),
        ("-2^-2 + 1", 0.75),
        ("a * -2^2", -12.0),
        ("a - -1", 4.0),
        ("-sqrt(4)^2", -4.0),
        ("-7 % a", 2.0),
        ("1e-3 * 2E+3", 2.0),
        ("max(a, 2 * a) + min(1, -1)", 5.0),
        ("round(2.5) + log(e) + cos(pi)", 2.0),
        ("log10(1000) * val.acc", 1.5),
        ("\"train loss\" * inference_ms", 8.0),
        ("if(a > 2 && ok, 10, gone)", 10.0),
        ("(a == 3) + (a != 3) + !ok", 1.0),
    ] {
        assert_eq!(value(text), Ok(Some(expected)), "{text}");
    }
}

#[test]
fn what_is_undefined_or_rests_on_a_missing_value_is_missing() {
    for text in [
        "gone + 1",
        "max(gone, 1)",
        "gone^0",
        "gone < 1",
        "if(gone, 1, 2)",
        "sqrt(-1)",
        "0 / 0",
    ] {
        assert_eq!(value(text), Ok(None), "{text}");
    }
}

#[test]
fn a_malformed_formula_is_refused() {
    for text in [
        "",
        "()",
        "a +",
        "* a",
        "+ 1 2",
        "1 2 +",
        "1 2",
        "(a",
        "a)",
        "2a",
        "2(a)",
        "(a)(a)",
        "a a",
        "sqrt a",
        "sqrt()",
        "max(a)",
        "max(a, a, a)",
        "a, a",
        "a; a",
        "a = 1",
        "a // 2",
        "1 < a < 5",
        "\"a",
        "nosuch",
    ] {
        assert!(value(text).is_err(), "{text}");
    }
    assert!(value(&format!("{}1", "-".repeat(1990))).is_ok());
    assert!(value(&"(".repeat(100_000)).unwrap_err().contains("limit"));
}
