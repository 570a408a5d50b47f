//! Failures that come from the project's permissions.

use crate::workspace;

/// Which permission a call lacked. Neither a retry nor a model can lift a denial; only a person can.
///
/// Where several failures become one, the greatest denial is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Denial {
    /// A path that may not be read or is protected, or a host that is not allowed.
    Other,
    /// A path that `permissions.write` could allow.
    Write,
}

impl Denial {
    pub fn of(error: &workspace::Error) -> Option<Self> {
        use workspace::Error::{Fenced, HalfCommitted, PartlyKept, Protected, Unrecorded, Vetoed};
        match error {
            Fenced { list: "write", .. } => Some(Self::Write),
            Fenced { .. } | Protected { .. } | Vetoed { .. } => Some(Self::Other),
            Unrecorded(cause) | HalfCommitted(cause) | PartlyKept { cause, .. } => Self::of(cause),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::workspace::PathPolicy;

    #[test]
    fn a_denial_is_told_from_the_error() {
        let policy = PathPolicy::new(&Config::default(), &[]).unwrap();
        let writing = |path| policy.check_write(path).unwrap_err();
        for (error, denial) in [
            (writing("src/main.rs"), Some(Denial::Write)),
            (writing("docs/.env"), Some(Denial::Other)),
            (writing("specloom.yaml"), Some(Denial::Other)),
            (workspace::Error::HalfCommitted(Box::new(writing("src/a"))), Some(Denial::Write)),
            (workspace::Error::NotFound("docs/a.md".into()), None),
        ] {
            assert_eq!(Denial::of(&error), denial, "{error}");
        }
    }
}
