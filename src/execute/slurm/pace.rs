//! Asking a busy controller less and less often.

use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_secs(1);

/// Pauses that double, from a second up to a limit.
pub struct Pace {
    pause: Duration,
    longest: Duration,
    next: Instant,
}

impl Pace {
    /// It is due at once.
    pub fn up_to(longest: Duration) -> Self {
        Self {
            pause: SHORTEST,
            longest,
            next: Instant::now(),
        }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    /// Starts the next pause.
    pub fn wait(&mut self) {
        self.next = Instant::now() + self.pause;
        self.pause = self.longest.min(2 * self.pause);
    }

    /// Ends this pause now. The next is no shorter for it.
    pub fn hurry(&mut self) {
        self.next = Instant::now();
    }

    pub fn reset(&mut self) {
        *self = Self::up_to(self.longest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_the_limit() {
        let mut pace = Pace::up_to(Duration::from_secs(15));
        let mut pauses = Vec::new();
        for _ in 0..6 {
            pauses.push(pace.pause.as_secs());
            pace.wait();
        }
        assert_eq!(pauses, [1, 2, 4, 8, 15, 15]);
        assert!(!pace.is_due());
    }
}
