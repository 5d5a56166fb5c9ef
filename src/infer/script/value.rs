//! What is known of a value without running the script.

use crate::shell::found::UNKNOWN;

/// The most alternatives that are followed.
const MAX_OPTIONS: usize = 32;
const MAX_TEXT: usize = 4096;
/// A heavier value is not remembered. This also bounds how deeply values nest.
const MAX_WEIGHT: usize = 16 << 10;
const NODE_WEIGHT: usize = 32;
const FIRST_PARAMETER: u32 = 0xf0000;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Unknown,
    /// A string, a number or a path. It may hold `UNKNOWN`, and marks that stand for parameters.
    Text(String),
    /// A module or something in one, by its full name.
    Name(String),
    /// A list, a map or the arguments of a call.
    Group(Group),
    /// One of these.
    Any(Vec<Value>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub items: Vec<Value>,
    pub named: Vec<(String, Value)>,
}

/// The mark of a parameter, from a private-use plane that the tokenizer keeps out of strings.
pub fn parameter(number: usize) -> char {
    char::from_u32(FIRST_PARAMETER + (number & 0xffff) as u32).unwrap_or(UNKNOWN)
}

pub fn is_parameter(c: char) -> bool {
    c as u32 >= FIRST_PARAMETER
}

pub fn is_unknown(c: char) -> bool {
    c == UNKNOWN || is_parameter(c)
}

pub fn with_unknown_parameters(text: &str) -> String {
    text.replace(is_parameter, UNKNOWN.encode_utf8(&mut [0; 4]))
}

impl Group {
    pub fn of(items: impl IntoIterator<Item = Value>) -> Self {
        Self { items: items.into_iter().collect(), named: Vec::new() }
    }

    pub fn item(&self, index: usize) -> &Value {
        self.items.get(index).unwrap_or(&Value::Unknown)
    }

    /// What one of `keys` names: a keyword argument, or an entry in an argument of options.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        let options = self.items.iter().filter_map(Value::group).flat_map(|group| &group.named);
        let mut entries = self.named.iter().chain(options);
        entries.find(|(key, _)| keys.contains(&key.as_str())).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.items.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn weight(&self) -> usize {
        let keys: usize = self.named.iter().map(|(key, _)| key.len()).sum();
        keys + self.values().map(Value::weight).sum::<usize>()
    }

    pub fn has_parameter(&self) -> bool {
        self.values().any(Value::has_parameter)
    }

    pub fn fill(&self, given: &[(char, Value)]) -> Self {
        Self {
            items: self.items.iter().map(|item| item.fill(given)).collect(),
            named: self.named.iter().map(|(key, item)| (key.clone(), item.fill(given))).collect(),
        }
    }
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::Group(Group { items, named: Vec::new() })
    }

    pub fn any(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Vec::new();
        for value in values {
            for option in if let Self::Any(options) = value { options } else { vec![value] } {
                if all.len() < MAX_OPTIONS && !all.contains(&option) {
                    all.push(option);
                }
            }
        }
        if all.len() > 1 { Self::Any(all) } else { all.pop().unwrap_or_default() }
    }

    pub fn options(&self) -> &[Self] {
        if let Self::Any(options) = self { options } else { std::slice::from_ref(self) }
    }

    pub fn group(&self) -> Option<&Group> {
        if let Self::Group(group) = self { Some(group) } else { None }
    }

    pub fn name(&self) -> &str {
        let mut names = self.options().iter();
        names
            .find_map(|it| if let Self::Name(name) = it { Some(&**name) } else { None })
            .unwrap_or("")
    }

    /// Each text that this may be.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.options().iter().map(|it| if let Self::Text(text) = it { text } else { "\u{fffc}" })
    }

    /// The text that this is, if there is just one.
    pub fn only_text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "\u{fffc}" }
    }

    pub fn weight(&self) -> usize {
        NODE_WEIGHT
            + match self {
                Self::Unknown => 0,
                Self::Text(text) | Self::Name(text) => text.len(),
                Self::Group(group) => group.weight(),
                Self::Any(options) => options.iter().map(Self::weight).sum(),
            }
    }

    pub fn bounded(self) -> Self {
        if self.weight() > MAX_WEIGHT { Self::Unknown } else { self }
    }

    pub fn has_parameter(&self) -> bool {
        match self {
            Self::Unknown | Self::Name(_) => false,
            Self::Text(text) => !text.is_ascii() && text.contains(is_parameter),
            Self::Group(group) => group.has_parameter(),
            Self::Any(options) => options.iter().any(Self::has_parameter),
        }
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self::any(self.texts().map(|text| Self::Text(change(text))))
    }

    /// Joins each text of this to each text of `other`.
    pub fn combine(&self, other: &Self, join: impl Fn(&str, &str) -> String) -> Self {
        let pairs = self.texts().flat_map(|left| other.texts().map(move |right| (left, right)));
        let joined = pairs.take(MAX_OPTIONS).map(|(left, right)| {
            let mut text = join(left, right);
            if text.len() > MAX_TEXT {
                text.truncate(text.floor_char_boundary(MAX_TEXT - 1));
                text.push(UNKNOWN);
            }
            Self::Text(text)
        });
        Self::any(joined).bounded()
    }

    pub fn plus(&self, other: &Self) -> Self {
        if !self.options().iter().chain(other.options()).any(|it| it.group().is_some()) {
            return self.combine(other, |left, right| [left, right].concat());
        }
        let items = |it: &Self| it.group().map_or_else(|| vec![it.clone()], |it| it.items.clone());
        let lists = self.options().iter().map(|it| Self::list([items(it), items(other)].concat()));
        Self::any(lists).bounded()
    }

    pub fn join_path(&self, other: &Self) -> Self {
        self.combine(other, |left, right| match right {
            _ if right.starts_with(['/', '~', '$']) && left.starts_with(is_unknown) => right.into(),
            _ if right.starts_with(['~', '$']) || left == "." => right.into(),
            _ => {
                right.split('/').fold(left.trim_end_matches('/').into(), |path, part| match part {
                    "" | "." => path,
                    _ if path.len() > MAX_TEXT => path,
                    ".." if path.starts_with("$SKILL") => parent(&path),
                    _ => path + "/" + part,
                })
            }
        })
    }

    /// What a loop over this yields.
    pub fn element(&self) -> Self {
        Self::any(self.options().iter().flat_map(|it| match it {
            Self::Group(group) if group.named.is_empty() => group.items.clone(),
            Self::Group(group) => group.named.iter().map(|(key, _)| Self::text(key)).collect(),
            _ => vec![Self::Unknown],
        }))
    }

    /// The entry of a map or a list. A key that is not known may be any of them.
    pub fn entry(&self, key: &str) -> Self {
        Self::any(self.options().iter().map(|it| {
            let Some(group) = it.group() else { return Self::Unknown };
            match key.parse() {
                Ok(index) => group.item(index).clone(),
                _ if key.contains(is_unknown) => Self::any(group.values().cloned()),
                _ => group.get(&[key]).cloned().unwrap_or_default(),
            }
        }))
    }

    /// Puts arguments in the place of parameters.
    pub fn fill(&self, given: &[(char, Self)]) -> Self {
        match self {
            Self::Text(text) if self.has_parameter() => {
                let present = given.iter().filter(|(mark, _)| text.contains(*mark));
                match present.clone().next() {
                    Some((mark, value)) if text.len() == mark.len_utf8() => value.clone(),
                    _ => present.fold(self.clone(), |filled, (mark, value)| {
                        filled.combine(value, |text, part| text.replacen(*mark, part, 4))
                    }),
                }
            }
            Self::Group(group) => Self::Group(group.fill(given)).bounded(),
            Self::Any(options) => Self::any(options.iter().map(|it| it.fill(given))).bounded(),
            _ => self.clone(),
        }
    }
}

/// The folder above. What is above a skill depends on where it is installed.
pub fn parent(path: &str) -> String {
    match path.rsplit_once('/') {
        Some(("", _)) => "/".into(),
        Some((above, _)) => above.into(),
        None if path == "$SKILL" || path.contains(is_unknown) => UNKNOWN.into(),
        None => ".".into(),
    }
}
