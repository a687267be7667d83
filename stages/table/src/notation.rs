//! How figures and reports write mathematics: Greek letters and signs with their names in TeX, and
//! powers of ten.

#[rustfmt::skip]
const GREEK: &[(char, &str)] = &[
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "varepsilon"),
    ('ϵ', "epsilon"), ('ζ', "zeta"), ('η', "eta"), ('θ', "theta"), ('ϑ', "vartheta"),
    ('ι', "iota"), ('κ', "kappa"), ('λ', "lambda"), ('μ', "mu"), ('µ', "mu"), ('ν', "nu"),
    ('ξ', "xi"), ('π', "pi"), ('ρ', "rho"), ('σ', "sigma"), ('ς', "varsigma"), ('τ', "tau"),
    ('υ', "upsilon"), ('φ', "varphi"), ('ϕ', "phi"), ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"),
    ('Γ', "Gamma"), ('Δ', "Delta"), ('Θ', "Theta"), ('Λ', "Lambda"), ('Ξ', "Xi"), ('Π', "Pi"),
    ('Σ', "Sigma"), ('Υ', "Upsilon"), ('Φ', "Phi"), ('Ψ', "Psi"), ('Ω', "Omega"),
];

/// All of these are in LaTeX itself, and need no package.
#[rustfmt::skip]
const SIGNS: &[(char, &str)] = &[
    ('×', "times"), ('·', "cdot"), ('⋅', "cdot"), ('÷', "div"), ('±', "pm"), ('∓', "mp"),
    ('≤', "leq"), ('≤', "le"), ('≥', "geq"), ('≥', "ge"), ('≠', "neq"), ('≠', "ne"),
    ('≪', "ll"), ('≫', "gg"), ('≈', "approx"), ('∼', "sim"), ('≃', "simeq"), ('≡', "equiv"),
    ('∝', "propto"), ('∞', "infty"), ('√', "surd"), ('√', "sqrt"), ('∂', "partial"),
    ('∇', "nabla"), ('∑', "sum"), ('∏', "prod"), ('∫', "int"), ('∈', "in"), ('∉', "notin"),
    ('⊂', "subset"), ('∪', "cup"), ('∩', "cap"), ('∅', "emptyset"), ('∀', "forall"),
    ('∃', "exists"), ('→', "to"), ('→', "rightarrow"), ('←', "leftarrow"),
    ('↔', "leftrightarrow"), ('⇒', "Rightarrow"), ('↑', "uparrow"), ('↓', "downarrow"),
    ('ℓ', "ell"), ('ℏ', "hbar"), ('‖', "Vert"), ('⟨', "langle"), ('⟩', "rangle"), ('∘', "circ"),
    ('⊤', "top"), ('⊥', "perp"), ('⋆', "star"), ('∗', "ast"),
];

/// The character that `\name` stands for.
pub fn named(name: &str) -> Option<char> {
    let found = GREEK.iter().chain(SIGNS).find(|(_, own)| *own == name);
    found.map(|(symbol, _)| *symbol)
}

/// The command that prints `symbol` in mathematics, without its backslash.
pub fn name_of(symbol: char) -> Option<&'static str> {
    let found = GREEK.iter().chain(SIGNS).find(|(own, _)| *own == symbol);
    found.map(|(_, name)| *name)
}

/// What a Greek letter is called in English.
pub fn letter_name(letter: char) -> Option<&'static str> {
    let (_, name) = GREEK.iter().find(|(own, _)| *own == letter)?;
    Some(name.trim_start_matches("var"))
}

/// 10⁻⁵, for people.
pub fn power_of_ten(power: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised: String = power
        .to_string()
        .chars()
        .map(|c| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]))
        .collect();
    format!("10{raised}")
}
