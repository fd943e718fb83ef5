//! A measure over time, as points in a small drawing.

use rowgate_gate::outcome::Status;
use serde::Serialize;

/// The plot's place in the template's drawing.
const LEFT: f64 = 76.0;
const WIDTH: f64 = 228.0;
const TOP: f64 = 12.0;
const HEIGHT: f64 = 60.0;

pub struct Point<'a> {
    pub value: f64,
    pub time: &'a str,
    pub status: Status,
    /// The least and the most that were allowed.
    pub usual: Option<(f64, f64)>,
}

#[derive(Serialize)]
pub struct Chart {
    title: String,
    highest: String,
    /// Absent if the measure never changed.
    lowest: Option<String>,
    dots: Vec<Dot>,
}

#[derive(Serialize)]
struct Dot {
    x: i32,
    y: i32,
    value: String,
    time: String,
    status: Status,
    usual: Option<Band>,
}

/// A dot's usual range.
#[derive(Serialize)]
struct Band {
    top: i32,
    height: i32,
    text: String,
}

impl Chart {
    /// The points are spaced evenly, one for each record. `None` if there are none.
    pub fn new(title: String, points: &[Point], show: fn(f64) -> String) -> Option<Self> {
        let values = || {
            let bounds = points
                .iter()
                .filter_map(|point| point.usual)
                .flat_map(<[f64; 2]>::from);
            points.iter().map(|point| point.value).chain(bounds)
        };
        let (lowest, highest) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let y = |value: f64| (TOP + HEIGHT * share(highest - value, highest - lowest)) as i32;
        let band = |(least, most)| Band {
            top: y(most),
            height: (y(least) - y(most)).max(1),
            text: format!("{} to {}", show(least), show(most)),
        };
        let dot = |(at, point): (usize, &Point)| Dot {
            x: (LEFT + WIDTH * share(at as f64, points.len() as f64 - 1.0)) as i32,
            y: y(point.value),
            usual: point.usual.map(band),
            value: show(point.value),
            time: point.time.to_owned(),
            status: point.status,
        };
        let dots = points.iter().enumerate().map(dot).collect();
        Some(Self {
            title,
            highest: show(highest),
            lowest: (lowest < highest).then(|| show(lowest)),
            dots,
        })
    }
}
