//! Samples to figures, and figures against their budgets.

use miniserde::Serialize;

use super::rounds::Samples;
use super::stage::Launcher;

#[derive(Clone, Copy)]
pub enum Budget {
    /// On the median, in the row's unit.
    AtMost(f64),
    RatioAtMost(f64),
    RatioAtLeast(f64),
}

/// One cell of a table.
#[derive(Default, Serialize)]
pub struct Row {
    pub case: String,
    pub column: String,
    pub unit: &'static str,
    pub median: Option<f64>,
    /// The median, over the rounds, of this case's sample divided by the baseline's.
    pub ratio: Option<f64>,
    pub ratio_quartiles: Option<(f64, f64)>,
    pub budget: Option<String>,
    /// None if there is no budget, or nothing was measured.
    pub met: Option<bool>,
    pub failure: Option<String>,
    pub is_peer: bool,
}

impl Row {
    pub fn new(
        case: &str,
        column: &str,
        unit: &'static str,
        own: &Samples,
        baseline: Option<&Samples>,
    ) -> Self {
        let samples = own.as_deref().unwrap_or_default();
        let baseline = baseline.and_then(|it| it.as_deref().ok()).unwrap_or_default();
        let ratios: Vec<f64> = samples.iter().zip(baseline).map(|(own, base)| own / base).collect();
        Self {
            case: case.into(),
            column: column.into(),
            unit,
            median: quantile(samples, 0.5),
            ratio: quantile(&ratios, 0.5),
            ratio_quartiles: quantile(&ratios, 0.25).zip(quantile(&ratios, 0.75)),
            failure: own.clone().err(),
            ..Self::default()
        }
    }

    pub fn within(self, budget: Budget) -> Self {
        let unit = self.unit;
        let (text, met) = match budget {
            Budget::AtMost(most) => (format!("≤ {most} {unit}"), self.median.map(|it| it <= most)),
            Budget::RatioAtMost(most) => (format!("≤ {most}×"), self.ratio.map(|it| it <= most)),
            Budget::RatioAtLeast(least) => {
                (format!("≥ {least}×"), self.ratio.map(|it| it >= least))
            }
        };
        Self { budget: Some(text), met, ..self }
    }
}

/// One case behind several launchers. `budget` holds for SkillJail's own, and one on a ratio pairs
/// each launcher with the first.
pub fn compare(
    case: &str,
    unit: &'static str,
    launchers: &[Launcher],
    samples: &[Samples],
    budget: Budget,
) -> Vec<Row> {
    let baseline = samples.first().filter(|_| !matches!(budget, Budget::AtMost(_)));
    let row = |(&launcher, own): (&Launcher, _)| {
        let row = Row::new(case, &launcher.name(), unit, own, baseline);
        match launcher {
            Launcher::Default | Launcher::Backend(_) => row.within(budget),
            _ => Row { is_peer: matches!(launcher, Launcher::Peer(_)), ..row },
        }
    };
    launchers.iter().zip(samples).map(row).collect()
}

/// Interpolates between the two nearest values.
pub fn quantile(values: &[f64], fraction: f64) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = sorted.len().checked_sub(1)? as f64 * fraction;
    let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    Some(low + (high - low) * rank.fract())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(own: &[f64], baseline: &[f64]) -> Row {
        Row::new("case", "column", "ms", &Ok(own.into()), Some(&Ok(baseline.into())))
    }

    #[test]
    fn the_ratio_is_taken_within_each_round() {
        let row = row(&[2.0, 30.0, 4.0], &[1.0, 10.0, 4.0]);
        assert_eq!((row.median, row.ratio), (Some(4.0), Some(2.0)));
        assert_eq!(row.ratio_quartiles, Some((1.5, 2.5)));
    }

    #[test]
    fn each_kind_of_budget_is_met_at_its_bound_and_missed_past_it() {
        use Budget::*;
        let met = |budget| row(&[6.0], &[2.0]).within(budget).met;
        assert_eq!([AtMost(6.0), RatioAtMost(3.0), RatioAtLeast(3.0)].map(met), [Some(true); 3]);
        assert_eq!([AtMost(5.9), RatioAtMost(2.9), RatioAtLeast(3.1)].map(met), [Some(false); 3]);
        assert_eq!(row(&[6.0], &[]).within(RatioAtMost(3.0)).met, None);
    }
}
