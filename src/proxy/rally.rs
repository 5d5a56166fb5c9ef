//! Keeps the proxy's thread awake while a client and a nearby server answer each other.
//!
//! Waking a thread on an idle CPU can take longer than such a server does. A distant server is too
//! slow to count, and a download has no turns, so neither costs any CPU here.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::task::yield_now;

/// So many turns, each within this time of the last, begin a rally.
const TURNS: u32 = 3;
const PACE: Duration = Duration::from_micros(400);
/// It lasts through a pause this long, in which a client can open its next connection.
const PAUSE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Client,
    Server,
}

/// The last turn: whose it was, when, and how many have come in a row.
#[derive(Clone, Copy)]
struct Turn(Side, Instant, u32);

thread_local! {
    static LAST: Cell<Option<Turn>> = const { Cell::new(None) };
    static IS_AWAKE: Cell<bool> = const { Cell::new(false) };
}

/// Notes that bytes have come from one side.
pub fn heard(side: Side) {
    let now = Instant::now();
    let turn = Turn::after(LAST.get(), side, now);
    LAST.set(Some(turn));
    if turn.is_rally(now) && !IS_AWAKE.replace(true) {
        tokio::spawn(stay_awake());
    }
}

async fn stay_awake() {
    while LAST.get().is_some_and(|turn| turn.is_rally(Instant::now())) {
        // The first looks for events, and the second lets another program have this CPU.
        yield_now().await;
        std::thread::yield_now();
    }
    IS_AWAKE.set(false);
}

impl Turn {
    fn after(last: Option<Self>, side: Side, now: Instant) -> Self {
        match last.filter(|last| now < last.1 + PACE || last.is_rally(now)) {
            Some(same) if same.0 == side => same,
            Some(Self(.., count)) => Self(side, now, TURNS.min(count + 1)),
            None => Self(side, now, 1),
        }
    }

    fn is_rally(self, now: Instant) -> bool {
        self.2 == TURNS && now < self.1 + PAUSE
    }
}

#[cfg(test)]
mod tests {
    use super::Side::{Client, Server};
    use super::*;

    /// For each of these, which come so many microseconds apart, whether the thread stays awake.
    fn awake(heard: &[(Side, u64)]) -> Vec<bool> {
        let (mut now, mut last) = (Instant::now(), None);
        let hear = |&(side, pause)| {
            now += Duration::from_micros(pause);
            let turn = Turn::after(last, side, now);
            last = Some(turn);
            turn.is_rally(now)
        };
        heard.iter().map(hear).collect()
    }

    #[test]
    fn only_quick_turns_keep_the_thread_awake() {
        assert_eq!(awake(&[(Client, 100), (Server, 100)].repeat(2)), [false, false, true, true]);
        assert!(!awake(&[(Client, 100), (Server, 5000)].repeat(50)).contains(&true));
        assert!(!awake(&[(Client, 100), (Server, 900)].repeat(50)).contains(&true));
        let reconnecting = [(Client, 900), (Server, 100), (Client, 100), (Server, 100)].repeat(9);
        assert!(!awake(&reconnecting)[2..].contains(&false));

        let download = [&[(Server, 0), (Client, 100)][..], &[(Server, 100); 50]].concat();
        assert!(!awake(&download)[12..].contains(&true));
    }
}
