//! Names that an earlier release made public.

use crate::{Gap, PolicyIndex, PolicyStatus, Verdict};

/// The earlier name of [`PolicyIndex`].
#[deprecated = "use `PolicyIndex`"]
pub type Roster<R> = PolicyIndex<R>;

impl<R> Verdict<R> {
    /// The earlier name of [`Self::confirm_from_status`].
    #[deprecated = "use `confirm_from_status`"]
    pub fn vouch(&mut self, stored: Option<&PolicyStatus>) {
        self.confirm_from_status(stored);
    }

    /// The earlier name of [`Self::withhold_confirmation`].
    #[deprecated = "use `withhold_confirmation`"]
    pub fn doubt(&mut self, gap: &Gap) {
        self.withhold_confirmation(gap);
    }
}
