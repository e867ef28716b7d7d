//! Lays out the chart of context use, in percent of its width and height, so that its labels keep
//! their size on any screen.

use handoff_agents::UsagePoint;
use handoff_base::Tokens;
use handoff_base::text::time;
use handoff_session::gauge::Gauge;

/// A longer pause is drawn as this long, or one night would flatten the days around it.
const MAX_PAUSE_SECONDS: i64 = 600;
/// The line is thinned to this many columns, which is more than a screen has pixels for.
const MAX_COLUMNS: f64 = 1_500.0;
/// This many numbers fit below each other in the plot.
const MAX_NUMBERED: usize = 10;
/// A number takes this much of the plot's width on the narrowest phone.
const NUMBER_WIDTH_PERCENT: f64 = 13.0;
const GRID_PERCENT: u64 = 25;
const MAX_GRID_STEPS: u64 = 5;

pub struct Chart {
    /// This has the points of a `polyline`.
    pub line: String,
    pub grid: Vec<Level>,
    pub times: Vec<String>,
    pub peak: Level,
    pub window: Level,
    pub save_point: Level,
    pub threshold: Level,
    pub compactions: Vec<CompactionMark>,
}

pub struct CompactionMark {
    pub left: String,
    /// This is `None` for some, if there are too many to number them all.
    pub number: Option<usize>,
    /// Numbers that would overlap stand in different rows.
    pub row: usize,
}

pub struct Level {
    pub top: String,
    pub tokens: Tokens,
    pub window_percent: u64,
}

impl Chart {
    /// Returns `None` if there is nothing to draw. `compactions` are their places among the file's
    /// summaries.
    pub fn of(points: &[UsagePoint], compactions: &[usize], gauge: &Gauge) -> Option<Self> {
        let peak = points.iter().map(|point| point.tokens).max()?;
        let window = gauge.window.tokens.max(Tokens(1));
        // The window may have been larger earlier in the session, so the peak can be above it.
        let highest = peak.0.saturating_mul(100).div_ceil(window.0).max(100);
        let step = GRID_PERCENT * highest.div_ceil(MAX_GRID_STEPS * GRID_PERCENT);
        let steps = highest.div_ceil(step);
        let top = window.share(steps * step).max(peak).0;
        let height =
            |tokens: Tokens| format!("{:.2}", 100.0 - tokens.0 as f64 * 100.0 / top as f64);
        let places = places(points);
        // A compaction after the last reply stands at the right edge.
        let compacted_at = |number: usize| {
            let first = points.iter().position(|point| point.compactions >= number);
            first.map_or(100.0, |first| places[first])
        };
        let column = |index: usize| (places[index] * MAX_COLUMNS / 100.0).floor();
        let mut line = Vec::new();
        for (index, point) in points.iter().enumerate() {
            let is_first = index == 0 || points[index - 1].compactions != point.compactions;
            let is_last =
                points.get(index + 1).is_none_or(|it| it.compactions != point.compactions);
            if is_first || is_last || column(index + 1) > column(index) {
                line.push(format!("{:.2},{}", places[index], height(point.tokens)));
            }
            // The line stays level until the next compaction, or to the right edge.
            if is_last {
                let end = places.get(index + 1).unwrap_or(&100.0);
                line.push(format!("{end:.2},{}", height(point.tokens)));
            }
        }
        let time_at = |place: f64| {
            let point = points[places.partition_point(|own| *own < place).min(points.len() - 1)];
            (point.at > 0).then(|| time_label(point))
        };
        let number_every = compactions.len().div_ceil(MAX_NUMBERED);
        let mut row_ends: Vec<f64> = Vec::new();
        let compaction = |(number, place): (usize, &usize)| {
            let place = compacted_at(*place);
            let number = number.is_multiple_of(number_every).then_some(number);
            let row = row_ends.iter().position(|end| *end <= place).unwrap_or(row_ends.len());
            if number.is_some() {
                row_ends.resize(row_ends.len().max(row + 1), 0.0);
                row_ends[row] = place + NUMBER_WIDTH_PERCENT;
            }
            CompactionMark { left: format!("{place:.2}"), number, row }
        };
        let level = |tokens: Tokens| Level {
            top: height(tokens),
            tokens,
            window_percent: tokens.percent_of(window),
        };
        Some(Self {
            line: line.join(" "),
            grid: (0..=steps).map(|line| level(window.share(line * step))).collect(),
            times: [0.0, 50.0, 100.0].into_iter().filter_map(time_at).collect(),
            peak: level(peak),
            window: level(window),
            save_point: level(gauge.save_point()),
            threshold: level(gauge.limit()),
            compactions: (1..).zip(compactions).map(compaction).collect(),
        })
    }
}

fn time_label(point: UsagePoint) -> String {
    time::absolute(point.at).chars().skip("2026-".len()).take("12-31 23:59".len()).collect()
}

/// Returns each point's distance from the left, in percent.
fn places(points: &[UsagePoint]) -> Vec<f64> {
    let mut total = 0;
    let mut elapsed = vec![0];
    for pair in points.windows(2) {
        total += (pair[1].at - pair[0].at).clamp(1, MAX_PAUSE_SECONDS);
        elapsed.push(total);
    }
    elapsed.iter().map(|seconds| *seconds as f64 * 100.0 / total.max(1) as f64).collect()
}
