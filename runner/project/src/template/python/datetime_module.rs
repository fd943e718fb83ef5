//! The functions of `modules.datetime` and `modules.pytz`.

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, Utc};
use minijinja::{Error, Value};

use super::datetime::{Duration, Timestamp, Zone, out_of_range};
use crate::template::arguments::CallArguments;
use crate::template::error::{invalid, unsupported};

/// The arguments of `timedelta` in their order, each with its length in microseconds.
const UNITS: [(&str, f64); 7] = [
    ("days", 864e8),
    ("seconds", 1e6),
    ("microseconds", 1.0),
    ("milliseconds", 1e3),
    ("minutes", 6e7),
    ("hours", 36e8),
    ("weeks", 6048e8),
];

/// `name` is what follows `modules.`.
pub fn call(name: &str, given: &CallArguments) -> Result<Value, Error> {
    let now = Utc::now().naive_utc().trunc_subsecs(6);
    let time = match name {
        "datetime.timedelta" => return timedelta(given),
        "pytz.timezone" => {
            let name = given.text(0, "zone")?;
            let zone = name.parse();
            let zone = zone.map_err(|_| invalid(format!("there is no time zone `{name}`")))?;
            return Ok(Value::from_object(Zone::named(zone)));
        }
        "datetime.date" | "datetime.datetime" => {
            given.required(2, "day")?;
            let start = Timestamp {
                is_date: name == "datetime.date",
                ..Timestamp::new(NaiveDateTime::default(), None)
            };
            start.replaced(given)?
        }
        "datetime.date.today" => Timestamp::of_date(Local::now().date_naive()),
        "datetime.datetime.now" | "datetime.datetime.today" => {
            in_zone(now, given.optional(0, "tz"))?
        }
        "datetime.datetime.utcnow" => Timestamp::new(now, None),
        "datetime.datetime.fromtimestamp" => {
            let seconds = f64::try_from(given.required(0, "timestamp")?)?;
            let utc = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64);
            in_zone(
                utc.ok_or_else(out_of_range)?.naive_utc(),
                given.optional(1, "tz"),
            )?
        }
        "datetime.datetime.strptime" => {
            let (text, format) = (given.text(0, "date_string")?, given.text(1, "format")?);
            parse(&text, &format.replace(".%f", "%.f").replace("%z", "%#z"))
                .ok_or_else(|| invalid(format!("`{text}` does not have the format `{format}`")))?
        }
        "datetime.datetime.fromisoformat" => from_iso(&given.text(0, "date_string")?)?,
        "datetime.date.fromisoformat" => {
            Timestamp::of_date(from_iso(&given.text(0, "date_string")?)?.local.date())
        }
        _ => return Err(unsupported(&format!("modules.{name}"))),
    };
    Ok(time.into())
}

/// Without a zone, the time on the machine's clock.
fn in_zone(utc: NaiveDateTime, zone: Option<Value>) -> Result<Timestamp, Error> {
    Ok(match Zone::of(zone)? {
        Some(zone) => zone.at(utc),
        None => Timestamp::new(utc.and_utc().with_timezone(&Local).naive_local(), None),
    })
}

fn timedelta(given: &CallArguments) -> Result<Value, Error> {
    let is_unit = |name: &str| UNITS.iter().any(|(unit, _)| *unit == name);
    if let Some((name, _)) = given.named.iter().find(|(name, _)| !is_unit(name)) {
        return Err(invalid(format!("`timedelta` has no argument `{name}`")));
    }
    let mut micros = 0.0;
    for (position, (unit, length)) in UNITS.into_iter().enumerate() {
        if let Some(count) = given.get(position, unit) {
            micros += f64::try_from(count)? * length;
        }
    }
    Ok(Duration::of_micros(micros))
}

fn from_iso(text: &str) -> Result<Timestamp, Error> {
    let spaced = text.replacen('T', " ", 1);
    [
        "%F",
        "%Y%m%d",
        "%F %R",
        "%F %R%#z",
        "%F %T%.f",
        "%F %T%.f%#z",
    ]
    .into_iter()
    .find_map(|format| parse(&spaced, format))
    .ok_or_else(|| invalid(format!("`{text}` is not a date or time in ISO format")))
}

/// As in Python, the parts that the format lacks are those of the first moment of 1900.
fn parse(text: &str, format: &str) -> Option<Timestamp> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    let short_year = parsed.year_mod_100();
    let short_year = short_year.map(|year| year + if year < 69 { 2000 } else { 1900 });
    let date = parsed.to_naive_date().ok().or_else(|| {
        NaiveDate::from_ymd_opt(
            parsed.year().or(short_year).unwrap_or(1900),
            parsed.month().unwrap_or(1),
            parsed.day().unwrap_or(1),
        )
    })?;
    let time = NaiveTime::from_hms_nano_opt(
        parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0),
        parsed.minute().unwrap_or(0),
        parsed.second().unwrap_or(0),
        parsed.nanosecond().unwrap_or(0),
    )?;
    let zone = parsed.to_fixed_offset().ok().map(Zone::fixed);
    Some(Timestamp::new(date.and_time(time), zone))
}
