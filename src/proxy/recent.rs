//! The last lookup, which serves a burst of connections to one host.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const LIFETIME: Duration = Duration::from_secs(1);

/// The addresses of a host, and those of this machine at that time.
pub type Located = (Vec<IpAddr>, Vec<IpAddr>);

#[derive(Default)]
pub struct LastLookup(Mutex<Option<(String, Instant, Located)>>);

impl LastLookup {
    pub fn get(&self, name: &str, now: Instant) -> Option<Located> {
        let last = self.0.lock().ok()?;
        let (kept, since, located) = last.as_ref()?;
        (kept == name && now < *since + LIFETIME).then(|| located.clone())
    }

    pub fn keep(&self, name: String, now: Instant, located: Located) {
        if let Ok(mut last) = self.0.lock() {
            *last = Some((name, now, located));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_serves_its_own_name_until_it_is_stale() {
        let (recent, now) = (LastLookup::default(), Instant::now());
        let located = (vec![[192, 0, 2, 1].into()], Vec::new());
        recent.keep("a.test".to_owned(), now, located.clone());
        assert_eq!(recent.get("a.test", now), Some(located));
        assert_eq!(recent.get("b.test", now), None);
        assert_eq!(recent.get("a.test", now + LIFETIME), None);
    }
}
