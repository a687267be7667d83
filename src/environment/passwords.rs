//! Keeps the passwords and tokens in addresses out of all that respline stores or prints.

/// `text` with no credentials in its addresses.
pub fn hide(text: &str) -> String {
    map_addresses(text, without_credentials)
}

/// Whether an address in `text` has credentials, other than the name of a variable that holds them.
pub fn are_in(text: &str) -> bool {
    // In JSON, a backslash starts the end of a line.
    let words = words(text).flat_map(|word| word.split('\\'));
    words.filter(|word| word.contains("://")).any(|word| {
        // A word may hold several addresses, and only a scheme's last letters matter.
        let starts = word.match_indices("://");
        let starts = starts.map(|(at, _)| word.floor_char_boundary(at.saturating_sub("ssh".len())));
        let mut addresses = starts.filter_map(|at| Address::parse(&word[at..]));
        addresses.any(|address| {
            let login = address.login.trim_end_matches('@');
            let is_account = without_credentials(address).login == address.login;
            let password = login.split_once(':').map_or(login, |(_, it)| it);
            let token = address.token.trim_start_matches("/t/");
            let is_secret = |part: &str| !part.is_empty() && !is_variable(part);
            (!is_account && is_secret(password)) || is_secret(token)
        })
    })
}

/// As in `$TOKEN` or `${TOKEN}`.
fn is_variable(text: &str) -> bool {
    let is_name = |name: &str| {
        name.chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    text.strip_prefix('$')
        .is_some_and(|it| is_name(it.trim_matches(['{', '}'])))
}

/// Undoes [`hide`]. Each address in `text` gets the credentials of the one most like it in
/// `original`, on the same host.
pub fn restore(text: &str, original: &str) -> String {
    let known = Vec::from_iter(words(original).filter_map(Address::parse));
    map_addresses(text, |address| {
        let likeness = |other: &&Address| {
            let pairs = other.path.bytes().zip(address.path.bytes());
            pairs.take_while(|(ours, theirs)| ours == theirs).count()
        };
        let on_host = known.iter().filter(|other| other.host == address.host);
        let closest = on_host.max_by_key(likeness).unwrap_or(&address);
        Address {
            login: closest.login,
            token: closest.token,
            ..address
        }
    })
}

/// Its parts, joined in this order, give the word that it was read from.
#[derive(Clone, Copy)]
struct Address<'a> {
    /// Up to and with `://`.
    scheme: &'a str,
    /// `user:password@`, or `token@`.
    login: &'a str,
    host: &'a str,
    /// conda's `/t/TOKEN`.
    token: &'a str,
    path: &'a str,
}

impl<'a> Address<'a> {
    fn parse(word: &'a str) -> Option<Self> {
        let (scheme, rest) = word.split_at(word.find("://")? + "://".len());
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let after_token = path.strip_prefix("/t/").filter(|_| !host.is_empty());
        let after_token = after_token.and_then(|rest| Some(&rest[rest.find('/')?..]));
        let (token, path) = path.split_at(path.len() - after_token.unwrap_or(path).len());
        Some(Self {
            scheme,
            login,
            host,
            token,
            path,
        })
    }
}

fn without_credentials(address: Address) -> Address {
    // As in `git+ssh://git@host`, which is no secret.
    let is_account = address.scheme.ends_with("ssh://") && !address.login.contains(':');
    Address {
        login: if is_account { address.login } else { "" },
        token: "",
        ..address
    }
}

fn map_addresses<'a>(text: &'a str, change: impl Fn(Address<'a>) -> Address<'a>) -> String {
    let changed = |word: &'a str| match Address::parse(word).map(&change) {
        Some(new) => [new.scheme, new.login, new.host, new.token, new.path].concat(),
        None => word.to_owned(),
    };
    let parts = text.split_inclusive(ends_word).map(|part| {
        let word = part.trim_end_matches(ends_word);
        changed(word) + &part[word.len()..]
    });
    parts.collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(ends_word)
}

fn ends_word(letter: char) -> bool {
    letter.is_whitespace() || letter == '"'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_and_each_address_gets_its_own_back() {
        let original = "a @ git+https://token@host/a.git@v1\n-i https://me:p@ss@host/b\n\
                        \"https://host/t/token/c\" https://host/open git+ssh://git@other/d";
        let hidden = "a @ git+https://host/a.git@v1\n-i https://host/b\n\
                      \"https://host/c\" https://host/open git+ssh://git@other/d";
        assert_eq!(hide(original), hidden);
        assert_eq!(restore(hidden, original), original);
        assert_eq!(
            restore("git+https://host/a.git@4f2 https://third/a.git", original),
            "git+https://token@host/a.git@4f2 https://third/a.git"
        );
    }
}
