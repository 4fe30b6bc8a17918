//! Steps through strings. The library's own are inlined at each use, which firmware has no room
//! for, so there these stay out of line.

pub(super) trait Scan {
    /// The first character. The end of a text reads as a line break.
    fn first(&self) -> char;
    /// The last character. The start of a text reads as a space.
    fn last(&self) -> char;
    /// The text from byte `start`.
    fn after(&self, start: usize) -> &Self;
    /// The text up to byte `end`.
    fn until(&self, end: usize) -> &Self;
    /// The text up to byte `at`, and from it.
    fn cut(&self, at: usize) -> (&Self, &Self) {
        (self.until(at), self.after(at))
    }
    /// As much of the start as a pattern may search. The bound keeps time linear.
    fn near(&self) -> &Self;
    /// The start, for as long as its characters pass `test`.
    fn run(&self, test: fn(char) -> bool) -> &Self;
    /// As [`run`](Self::run), for a test that has a context.
    fn run_with(&self, test: &dyn Fn(char) -> bool) -> &Self;
    /// All but the characters at the end that pass `test`.
    fn without_end(&self, test: fn(char) -> bool) -> &Self;
    /// All but the characters at the start that pass `test`.
    fn without_start(&self, test: fn(char) -> bool) -> &Self;
    /// Whether any character passes `test`.
    fn has(&self, test: fn(char) -> bool) -> bool;
    /// Whether it has the character `c`.
    fn holds(&self, c: char) -> bool;
    /// Where `part` next starts, from byte `start` on.
    fn seek(&self, part: &str, start: usize) -> Option<usize>;
    /// How often `part` occurs.
    fn count(&self, part: &str) -> usize;
    /// Whether it is `other`, but for the case of ASCII letters.
    fn is_like(&self, other: &str) -> bool;
    /// The first of its space-separated words that passes `test`.
    fn find_word(&self, test: &dyn Fn(&str) -> bool) -> Option<&Self>;
}

impl Scan for str {
    #[cfg_attr(target_os = "none", inline(never))]
    fn first(&self) -> char {
        self.chars().next().unwrap_or('\n')
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn last(&self) -> char {
        self.chars().next_back().unwrap_or(' ')
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn after(&self, start: usize) -> &str {
        debug_assert!(self.is_char_boundary(start));
        self.get(start..).unwrap_or_default()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn until(&self, end: usize) -> &str {
        debug_assert!(self.is_char_boundary(end));
        self.get(..end).unwrap_or_default()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn near(&self) -> &str {
        self.until(self.floor_char_boundary(200))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn run(&self, test: fn(char) -> bool) -> &str {
        self.run_with(&test)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn run_with(&self, test: &dyn Fn(char) -> bool) -> &str {
        self.until(self.find(|c| !test(c)).unwrap_or(self.len()))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn without_end(&self, test: fn(char) -> bool) -> &str {
        self.trim_end_matches(test)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn without_start(&self, test: fn(char) -> bool) -> &str {
        self.after(self.run(test).len())
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn has(&self, test: fn(char) -> bool) -> bool {
        self.run_with(&|c| !test(c)).len() < self.len()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn holds(&self, c: char) -> bool {
        self.run_with(&|other| other != c).len() < self.len()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn seek(&self, part: &str, start: usize) -> Option<usize> {
        let (text, part) = (self.as_bytes(), part.as_bytes());
        (start..text.len()).find(|&at| text.get(at) == part.first() && text[at..].starts_with(part))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn count(&self, part: &str) -> usize {
        core::iter::successors(self.seek(part, 0), |at| self.seek(part, at + 1)).count()
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn is_like(&self, other: &str) -> bool {
        self.eq_ignore_ascii_case(other)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn find_word(&self, test: &dyn Fn(&str) -> bool) -> Option<&str> {
        let mut start = 0;
        for word in self.as_bytes().split(|&byte| byte == b' ') {
            let word = self.get(start..start + word.len())?;
            if test(word) {
                return Some(word);
            }
            start += word.len() + 1;
        }
        None
    }
}

/// The library's classes of characters, likewise kept out of line.
macro_rules! classes {
    ($($name:ident),*) => {$(
        #[cfg_attr(target_os = "none", inline(never))]
        pub(super) fn $name(c: char) -> bool {
            c.$name()
        }
    )*};
}

classes!(is_alphabetic, is_alphanumeric, is_numeric, is_lowercase, is_uppercase, is_whitespace);

#[cfg_attr(target_os = "none", inline(never))]
pub(super) fn is_cased(c: char) -> bool {
    is_lowercase(c) || is_uppercase(c)
}
