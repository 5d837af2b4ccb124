//! Instants, local days and windows. The only module that knows chrono.

use chrono::{DateTime, Datelike, Days, Local, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use serde::{Serialize, Serializer};
use std::{
    fmt,
    ops::{Range, Sub},
    time::SystemTime,
};

pub const MINUTE_MS: i64 = 60_000;
/// Every time zone's days start on one of these.
pub const QUARTER_HOUR_MS: i64 = 15 * MINUTE_MS;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;
/// The years 2020 to 2099.
pub const PLAUSIBLE_MS: Range<i64> = 1_577_836_800_000..4_102_444_800_000;

const MINUTE_FORMAT: &str = "%Y-%m-%d %H:%M";

/// Milliseconds since the Unix epoch. Shown and serialised as ISO text in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    /// Reads an RFC 3339 timestamp, as logs have them; one without a zone is UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let moment = DateTime::parse_from_rfc3339(text)
            .map(|moment| moment.to_utc())
            .or_else(|_| text.parse::<NaiveDateTime>().map(|naive| naive.and_utc()));
        Self::from_millis(moment.ok()?.timestamp_millis())
    }

    /// `None` for a time at which no coding agent ran: a wrong clock, or a damaged line.
    pub fn from_millis(millis: i64) -> Option<Self> {
        PLAUSIBLE_MS.contains(&millis).then_some(Self(millis))
    }

    pub fn plus_ms(self, ms: i64) -> Self {
        Self(self.0.saturating_add(ms))
    }

    pub fn local_day(self) -> Day {
        Day(self.utc().with_timezone(&Local).date_naive())
    }

    /// `2026-10-02`, in UTC.
    pub fn utc_date(self) -> String {
        self.utc().date_naive().to_string()
    }

    /// `2026-10-02 14:05`, in the local zone.
    pub fn local_minute(self) -> String {
        let local = self.utc().with_timezone(&Local);
        local.format(MINUTE_FORMAT).to_string()
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
        Self(since_epoch.map_or(0, |span| span.as_millis() as i64))
    }
}

impl Sub for Time {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

/// Text in an answer, and a number in a saved state.
impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.collect_str(self),
            false => serializer.serialize_i64(self.0),
        }
    }
}

/// A calendar day in the local zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(NaiveDate);

impl Day {
    pub fn start(self) -> Time {
        // Where clocks skip midnight, the day starts with its first hour that exists.
        let first = (0..24).find_map(|hour| {
            let naive = self.0.and_hms_opt(hour, 0, 0)?;
            naive.and_local_timezone(Local).earliest()
        });
        first.map_or_else(|| self.next().start(), |at| Time(at.timestamp_millis()))
    }

    pub fn next(self) -> Self {
        Self(self.0 + Days::new(1))
    }

    pub fn days_since(self, earlier: Self) -> i64 {
        (self.0 - earlier.0).num_days()
    }

    /// The first day of the day, week (from Monday) or month that holds this day.
    pub fn floor(self, step: Step) -> Self {
        let days_in = match step {
            Step::Day => 0,
            Step::Week => self.0.weekday().num_days_from_monday(),
            Step::Month => self.0.day0(),
        };
        Self(self.0 - Days::new(days_in.into()))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Serialize for Day {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    #[default]
    Day,
    Week,
    Month,
}

/// A date or an instant, as a person types it.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    Day(Day),
    Instant(Time),
}

impl Bound {
    pub fn start(self) -> Time {
        match self {
            Self::Day(day) => day.start(),
            Self::Instant(time) => time,
        }
    }

    /// A bare date includes that day.
    pub fn end(self) -> Time {
        match self {
            Self::Day(day) => day.next().start(),
            Self::Instant(time) => time,
        }
    }
}

impl std::str::FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let form = "write a date like 2026-10-01 or a time like 2026-10-01T09:00:00Z";
        // chrono would take `26-12-20` for the year 26.
        if !text
            .split('-')
            .next()
            .is_some_and(|year| year.len() == 4 && year >= "1000")
        {
            return Err(form);
        }
        if let Ok(date) = text.parse() {
            return Ok(Self::Day(Day(date)));
        }
        let typed = text.to_uppercase().replacen('T', " ", 1);
        let moment = |format: &str| {
            let local = || {
                NaiveDateTime::parse_from_str(&typed, format)
                    .ok()?
                    .and_local_timezone(Local)
                    .earliest()
            };
            let zoned = DateTime::parse_from_str(&typed, &format!("{format}%#z")).ok();
            zoned.or_else(|| Some(local()?.fixed_offset()))
        };
        let moment = moment("%Y-%m-%d %H:%M:%S%.f").or_else(|| moment(MINUTE_FORMAT));
        Ok(Self::Instant(Time(moment.ok_or(form)?.timestamp_millis())))
    }
}

/// The span `since <= t < until`; a missing end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Window {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Window {
    pub fn last_days(days: u32, now: Time) -> Self {
        Self {
            since: Some(now.plus_ms(-i64::from(days) * DAY_MS)),
            until: None,
        }
    }

    pub fn start(self) -> Time {
        self.since.unwrap_or(Time::MIN)
    }

    pub fn end(self) -> Time {
        self.until.unwrap_or(Time::MAX)
    }

    pub fn contains(self, time: Time) -> bool {
        (self.start()..self.end()).contains(&time)
    }

    /// The window of the same length that ends where this one starts.
    pub fn previous(self, now: Time) -> Option<Self> {
        let since = self.since?;
        Some(Self {
            since: Some(since.plus_ms(since - self.until.unwrap_or(now))),
            until: Some(since),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_are_read_in_any_zone_and_shown_in_utc() {
        for text in ["2026-10-02T12:00:00+02:00", "2026-10-02T10:00:00"] {
            let shown = Time::parse(text).unwrap().to_string();
            assert_eq!(shown, "2026-10-02T10:00:00.000Z");
        }
        for absurd in [
            "yesterday",
            "0001-01-01T00:00:00Z",
            "-262143-01-01T00:00:00",
            "9999-01-01T00:00:00Z",
        ] {
            assert_eq!(Time::parse(absurd), None, "{absurd}");
        }
    }

    #[test]
    fn a_time_can_be_typed_as_it_is_shown() {
        let time = Time::parse("2026-10-02T10:05:00Z").unwrap();
        let shown = time.local_minute();
        for typed in [
            shown.replace(' ', "T"),
            format!("{shown}:00"),
            shown,
            time.to_string(),
        ] {
            assert_eq!(typed.parse::<Bound>().unwrap().start(), time, "{typed}");
        }
    }

    #[test]
    fn a_typed_time_needs_its_century_but_not_its_seconds() {
        for typed in [
            "2026-12-20T09:00Z",
            "2026-12-20 10:00+01:00",
            "2026-12-20t09:00:00z",
        ] {
            let start = typed.parse::<Bound>().unwrap().start();
            assert_eq!(start.to_string(), "2026-12-20T09:00:00.000Z", "{typed}");
        }
        for typed in [
            "26-12-20 09:00",
            "26-12-20",
            "0026-12-20",
            "+26-12-20T09:00:00Z",
        ] {
            assert!(typed.parse::<Bound>().is_err(), "{typed}");
        }
    }

    #[test]
    fn weeks_start_on_monday_and_months_on_the_first() {
        let friday = Day("2026-10-02".parse().unwrap());
        assert_eq!(friday.floor(Step::Week).to_string(), "2026-09-28");
        assert_eq!(friday.floor(Step::Month).to_string(), "2026-10-01");
    }
}
