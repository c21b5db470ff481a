//! The usual spellings of a date and a time, as seconds since 1970. Without an offset, a time is UTC.

use jiff::civil::{Date, DateTime, Time};
use jiff::{Timestamp, tz::Offset};

use super::Readings;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// What the user has said of numbers such as `24-03-25`, which by themselves are as likely a code.
#[derive(Clone, Copy, PartialEq)]
pub enum ShortYear {
    Unsaid,
    First,
    Last,
}

/// With the day first, and with the month first.
pub fn read(word: &str, short_year: ShortYear) -> Option<Readings> {
    if !(6..=48).contains(&word.len()) || word.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    if word.as_bytes()[4] == b'-'
        && let Some(seconds) = iso(word)
    {
        return Some(Readings::certain(seconds));
    }
    let (date, time) = match word.find(':') {
        Some(colon) => word.split_at(word[..colon].rfind([' ', 'T'])?),
        None => (word, ""),
    };
    let (time, offset) = time_and_offset(time.trim_start_matches([' ', 'T']))?;
    let readings = dates(date, short_year)?.map(|date| iso(&format!("{}T{time}{offset}", date?)));
    (readings != [None; 2]).then_some(Readings(readings))
}

fn iso(text: &str) -> Option<f64> {
    let instant =
        text.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
    Some(instant.ok()?.as_microsecond() as f64 / 1e6)
}

fn time_and_offset(text: &str) -> Option<(Time, &str)> {
    let text = text.trim_end_matches("UTC").trim_end_matches("GMT").trim_end_matches('Z');
    let (clock, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let parse = |format| Time::strptime(format, clock.trim()).ok();
    let time = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"].into_iter().find_map(parse);
    Some((if text.is_empty() { Time::midnight() } else { time? }, offset.trim()))
}

/// The position of the name that `part` spells out or abbreviates.
fn named(part: &str, names: &[&str]) -> Option<usize> {
    let starts =
        |name: &&str| name.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
    names.iter().position(starts).filter(|_| part.len() >= 3)
}

fn dates(text: &str, short_year: ShortYear) -> Option<[Option<Date>; 2]> {
    let parts = text
        .split([' ', ',', '/', '-', '.'])
        .filter(|part| !part.is_empty() && named(part, &WEEKDAYS).is_none());
    let [a, b, c] = <[&str; 3]>::try_from(parts.collect::<Vec<_>>()).ok()?;
    let date = |year: &str, month: &str, day: &str| {
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (4, year @ 1000..) => year,
            // As spreadsheets do.
            (2, year) => year + if year < 30 { 2000 } else { 1900 },
            _ => return None,
        };
        let month = named(month, &MONTHS).map(|at| at as i8 + 1).or_else(|| month.parse().ok())?;
        let day = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| day.strip_suffix(ending))
            .unwrap_or(day);
        Date::new(year, month, day.parse().ok()?).ok()
    };
    let has = |separator| text.matches(separator).count() == 2;
    Some(match () {
        () if named(a, &MONTHS).is_some() => [date(c, a, b); 2],
        () if named(b, &MONTHS).is_some() && a.parse::<u16>().is_ok_and(|x| x > 31) => {
            [date(a, b, c); 2]
        }
        () if named(b, &MONTHS).is_some() => [date(c, b, a); 2],
        () if !(has('/') || has('-') || has('.')) => return None,
        () if a.len() == 4 || (short_year == ShortYear::First && c.len() < 4) => [date(a, b, c); 2],
        () if c.len() == 2
            && short_year == ShortYear::Unsaid
            && !has('/')
            && !(has('.') && text.len() == 8) =>
        {
            return None;
        }
        // Nobody writes the month first with points.
        () if has('.') && short_year == ShortYear::Unsaid => [date(c, b, a); 2],
        () => [date(c, b, a), date(c, a, b)],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_as_they_are_typed() {
        let day = [
            "2024/3/25",
            "25/03/2024",
            "3/25/24",
            "25.03.24",
            "25-Mar-24",
            "March 25th, 2024",
            "Mon, 25 Mar 2024",
        ];
        let time = [
            "2024-03-25 14:05",
            "3/25/2024 2:05:00 PM",
            "25.03.2024 16:05 +02:00",
            "2024-03-25 14:05:00 UTC",
        ];
        for (words, expected) in [(&day[..], "2024-03-25"), (&time[..], "2024-03-25T14:05:00Z")] {
            for word in words {
                assert_eq!(
                    read(word, ShortYear::Unsaid).and_then(Readings::by_itself),
                    iso(expected),
                    "{word}"
                );
            }
        }
        assert_eq!(
            read("03/04/2024", ShortYear::Unsaid),
            Some(Readings([iso("2024-04-03"), iso("2024-03-04")]))
        );
        assert_eq!(
            read("24-03-25", ShortYear::First).and_then(Readings::by_itself),
            iso("2024-03-25")
        );
        for word in ["24-03-25", "1.2.10", "2024-02-30", "20240325", "12 11 2024", "555-12-1234"] {
            assert_eq!(read(word, ShortYear::Unsaid), None, "{word}");
        }
    }
}
