use crate::project::Project;

/// The samples `a`, 1 to 4, and `b`, which SciPy compared.
const NUMBERS: &str = r#"stages:
  numbers:
    cmd: printf 'group,seed,v,low,high\na,0,1,0,2\na,1,2,,\na,2,3,,\na,3,4,,\nb,0,10,,\nb,1,30,,\nb,2,20,,\n' > $out/t.csv
"#;

fn claims(claims: &[&str]) -> Project {
    let claims = claims
        .iter()
        .enumerate()
        .map(|(id, claim)| format!("{{id: c{id}, statement: s, input: n, {claim}}}"));
    let claims = claims.collect::<Vec<_>>().join(", ");
    Project::new(&format!(
        "{NUMBERS}  claims: {{uses: claims, inputs: {{n: numbers}}, with: {{claims: [{claims}]}}}}"
    ))
}

#[test]
fn a_verdict_follows_from_where_the_interval_lies() {
    let one = "value: v, where: {group: a, seed: 0}";
    let cases = [
        "inside: {min: 0, max: 2}",
        "inside: {min: 1}",
        "inside: {min: 2.1}",
        "inside: {min: 0.5, max: 1.5}",
        "outside: {max: -1}",
        "outside: {max: 3}",
    ];
    let mut cases = cases
        .map(|range| format!("{one}, interval: [low, high], {range}"))
        .to_vec();
    cases.extend([
        format!("{one}, inside: {{min: 0}}"),
        format!("{one}, exact: true, inside: {{min: 0}}"),
    ]);
    let project = claims(&cases.iter().map(String::as_str).collect::<Vec<_>>());
    project.ok("run");
    assert_eq!(
        project.cells("claims", &["verdict"]),
        "reproduced inconclusive not reproduced inconclusive reproduced not reproduced inconclusive reproduced"
    );
}

#[test]
fn intervals_match_scipy() {
    let project = claims(&[
        "value: v, where: {group: a}, inside: {min: 0}",
        "value: v, where: {group: a}, versus: {group: b}, inside: {max: 1}",
        "value: v, where: {group: a}, versus: {group: b}, paired: true, inside: {max: 1}",
    ]);
    project.ok("run");
    // From scipy.stats.ttest_1samp, and on the logarithms ttest_ind with equal_var=False, and ttest_rel
    // over the three seeds that both have.
    for (row, expected) in project.rows("claims").iter().zip([
        [2.5, 0.445739743, 4.554260257],
        [0.121806106, 0.038366024, 0.386715273],
        [0.100000000, 0.036522884, 0.273800942],
    ]) {
        for (name, expected) in ["ours", "ci_low", "ci_high"].into_iter().zip(expected) {
            assert!(
                (row[name].as_f64().unwrap() - expected).abs() < 1e-7,
                "{name} of {row}"
            );
        }
    }
}

#[test]
fn a_reason_goes_only_to_the_cases_that_are_not_reproduced() {
    let by_group = "value: v, each: group, inside: {max: 5}, protocol: p, evidence: e";
    let project = claims(&[
        &format!("{by_group}, reason: both"),
        &format!("{by_group}, reason: {{a: first, c: third}}"),
    ]);
    project.ok("run").says("`reason` names `c`");
    assert_eq!(
        project.cells("claims", &["case", "protocol", "evidence", "reason"]),
        "a/p/e/null b/p/e/both a/p/e/null b/p/e/null"
    );
    claims(&["value: v, paired: true, inside: {max: 5}"])
        .exits(2, "run")
        .says("needs `versus`");
}

#[test]
fn a_claim_that_cannot_be_judged_is_an_error() {
    claims(&["value: vv, each: group, inside: {min: 0}"])
        .exits(1, "run")
        .says("claim `c0`: there is no column `vv`");
    claims(&["value: v, inside: {min: 0}"])
        .exits(1, "run")
        .says("they differ in `group`");
    claims(&["value: v, where: {group: c}, inside: {min: 0}"])
        .exits(1, "run")
        .says("no row has `c` in `group`");
    claims(&["value: v, where: {v: {above: 1e9}}, inside: {min: 0}"])
        .exits(1, "run")
        .says("no row of `n` meets its `where`");
    claims(&["value: v"])
        .exits(2, "run")
        .says("needs either `inside` or `outside`");
    claims(&["value: v, inside: {min: 0}, verdict: reproduced"])
        .exits(2, "run")
        .says("unknown parameter `verdict`");
}

#[test]
fn table_derives_joins_and_finds_peaks() {
    let project = Project::new(&format!(
        "{NUMBERS}  t:
    uses: table
    inputs: {{table: numbers}}
    with:
      derive: {{half: v / 2}}
      group: group
      aggregate: {{peak: {{peak: v}}, most: {{max: half}}}}
      rows: [{{group: b, published: 7}}]"
    ));
    project.ok("run");
    assert_eq!(
        project.cells("t", &["group", "peak", "most", "published"]),
        "a/1.0/2.0/null b/1.5/15.0/7"
    );
}

fn report(template: &str) -> Project {
    let stage = "{uses: report, inputs: {n: numbers, about: {from: numbers, lineage: true, output: none}}, with: {template: t.html}, publish: out}";
    let project = Project::new(&format!(
        "{NUMBERS}    title: '<b>50% & $_{{x}} \\input'\n  report: {stage}"
    ));
    project.write("t.html", template);
    project
}

#[test]
fn a_report_fills_in_numbers_and_keeps_text_as_text() {
    let project = report(
        r#"{{ (row("n", group="b", seed=1).v / -7e6) | named("value 2") }} {{ 1234567 | show }} {{ row("about")["stage.title"] | named("title") }}"#,
    );
    project.ok("run");
    assert_eq!(
        project.read("out/index.html"),
        "−4.29×10⁻⁶ 1,234,567 &lt;b&gt;50% &amp; $_{x} \\input\n"
    );
    let tex = project.read("out/values.tex");
    assert!(tex.contains(r"\newcommand{\ValueTwo}{\ensuremath{-4.29\times 10^{-6}}}"));
    assert!(tex.contains(
        r"\newcommand{\Title}{\textless{}b\textgreater{}50\% \& \$\_\{x\} \textbackslash{}input}"
    ));
    project.write("t.html", "{{ graph(rows('about')) }}");
    assert_eq!(project.ran(""), "report:1");
    assert!(
        project
            .read("out/index.html")
            .contains(">numbers ×1</text>")
    );
}

#[test]
fn a_template_that_names_a_missing_column_is_an_error_that_names_it() {
    for template in [
        "{{ rows('n')[0].seeed }}",
        "{{ rows('n') | map(attribute='seeed') | list | length }}",
        "{{ rows('n', seeed=1) }}",
    ] {
        report(template)
            .exits(1, "run")
            .says("there is no column `seeed`; did you mean `seed`?");
    }
    report("{{ row('n') }}")
        .exits(1, "run")
        .says("found 7 rows of `n`, not one");
    report("{{ 1 | named('a') }}{{ 2 | named('a') }}")
        .exits(1, "run")
        .says("`a` names two different values");
}

#[test]
fn a_part_is_included_and_blamed_by_name() {
    let project = report("{% set n = 2 %}{% include 'part' %}");
    project.edit(
        "template: t.html",
        "template: t.html, parts: {part: p.html}",
    );
    project.write("p.html", "{{ n }}{{ '<' }}");
    project.ok("run");
    assert_eq!(project.read("out/index.html"), "2&lt;\n");
    project.write("p.html", "\n{{ row('m') }}");
    project
        .exits(1, "run")
        .says("in the template of part")
        .says("line 2: {{ row('m') }}");
}
