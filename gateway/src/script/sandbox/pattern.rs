//! Lua's patterns, parsed (section 6.4.1 of its manual).

/// Bounds the cost of parsing, and with it the depth to which matching recurses.
const PATTERN_BYTES: usize = 512;
const MOST_CAPTURES: usize = 32;

type Parsed<T> = Result<T, &'static str>;

pub(super) struct Pattern<'a> {
    pub(super) anchored: bool,
    pub(super) items: Vec<Item<'a>>,
    pub(super) captures: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    One(Class<'a>),
    /// As many as possible, from `least` to `most`.
    Greedy {
        class: Class<'a>,
        least: usize,
        most: usize,
    },
    /// As few as possible.
    Lazy(Class<'a>),
    Open(usize),
    Close(usize),
    Position(usize),
    /// The text of an earlier capture.
    Again(usize),
    Balanced(u8, u8),
    Frontier(Class<'a>),
    End,
}

#[derive(Clone, Copy)]
pub(super) enum Class<'a> {
    Any,
    Byte(u8),
    /// What follows a `%`.
    Escaped(u8),
    /// What stands between `[` or `[^`, and `]`.
    Set {
        members: &'a [u8],
        negated: bool,
    },
}

impl<'a> Pattern<'a> {
    pub(super) fn parse(text: &'a [u8]) -> Parsed<Self> {
        if text.len() > PATTERN_BYTES {
            return Err("pattern too long (the limit is 512 bytes)");
        }
        let mut rest = text.strip_prefix(b"^").unwrap_or(text);
        let mut pattern = Self { anchored: rest.len() < text.len(), items: Vec::new(), captures: 0 };
        let mut open = Vec::new();
        while !rest.is_empty() {
            let item;
            (item, rest) = pattern.item(rest, &mut open)?;
            pattern.items.push(item);
        }
        if open.is_empty() { Ok(pattern) } else { Err("unfinished capture") }
    }

    fn item(&mut self, text: &'a [u8], open: &mut Vec<usize>) -> Parsed<(Item<'a>, &'a [u8])> {
        Ok(match text {
            [b'(', b')', rest @ ..] => (Item::Position(self.capture()?), rest),
            [b'(', rest @ ..] => {
                open.push(self.captures);
                (Item::Open(self.capture()?), rest)
            }
            [b')', rest @ ..] => (Item::Close(open.pop().ok_or("invalid pattern capture")?), rest),
            [b'$'] => (Item::End, &[]),
            [b'%', b'b', first, last, rest @ ..] => (Item::Balanced(*first, *last), rest),
            [b'%', b'b', ..] => return Err("malformed pattern (missing arguments to '%b')"),
            [b'%', b'f', b'[', rest @ ..] => set(rest).map(|(class, rest)| (Item::Frontier(class), rest))?,
            [b'%', b'f', ..] => return Err("missing '[' after '%f' in pattern"),
            [b'%', digit @ b'0'..=b'9', rest @ ..] => {
                let index = digit.checked_sub(b'1').map(usize::from);
                let index = index.filter(|index| *index < self.captures && !open.contains(index));
                (Item::Again(index.ok_or("invalid capture index in pattern")?), rest)
            }
            _ => repeated(text)?,
        })
    }

    fn capture(&mut self) -> Parsed<usize> {
        self.captures += 1;
        if self.captures > MOST_CAPTURES { Err("too many captures") } else { Ok(self.captures - 1) }
    }
}

fn repeated(text: &[u8]) -> Parsed<(Item<'_>, &[u8])> {
    let (class, rest) = match text {
        [] | [b'%'] => return Err("malformed pattern (ends with '%')"),
        [b'%', letter, rest @ ..] => (Class::Escaped(*letter), rest),
        [b'[', rest @ ..] => set(rest)?,
        [b'.', rest @ ..] => (Class::Any, rest),
        [byte, rest @ ..] => (Class::Byte(*byte), rest),
    };
    Ok(match rest {
        [b'*', rest @ ..] => (Item::Greedy { class, least: 0, most: usize::MAX }, rest),
        [b'+', rest @ ..] => (Item::Greedy { class, least: 1, most: usize::MAX }, rest),
        [b'?', rest @ ..] => (Item::Greedy { class, least: 0, most: 1 }, rest),
        [b'-', rest @ ..] => (Item::Lazy(class), rest),
        _ => (Item::One(class), rest),
    })
}

/// Reads a set from after its `[`. A `]` that comes first is a member.
fn set(text: &[u8]) -> Parsed<(Class<'_>, &[u8])> {
    let body = text.strip_prefix(b"^").unwrap_or(text);
    let mut end = 0;
    loop {
        match body.get(end).ok_or("malformed pattern (missing ']')")? {
            b']' if end > 0 => break,
            b'%' => end += 2,
            _ => end += 1,
        }
    }
    Ok((Class::Set { members: &body[..end], negated: body.len() < text.len() }, &body[end + 1..]))
}

impl Class<'_> {
    pub(super) fn has(self, byte: u8) -> bool {
        match self {
            Self::Any => true,
            Self::Byte(only) => byte == only,
            Self::Escaped(letter) => in_named_class(letter, byte),
            Self::Set { members, negated } => in_set(members, byte) != negated,
        }
    }
}

fn in_set(mut members: &[u8], byte: u8) -> bool {
    loop {
        let found;
        (found, members) = match members {
            [] => return false,
            [b'%', letter, rest @ ..] => (in_named_class(*letter, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [only, rest @ ..] => (*only == byte, rest),
        };
        if found {
            return true;
        }
    }
}

fn in_named_class(letter: u8, byte: u8) -> bool {
    let found = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        _ => return letter == byte,
    };
    found != letter.is_ascii_uppercase()
}
