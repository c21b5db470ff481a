//! Numbers as people and spreadsheets write them: `1 200,75`, `($35.25)`, `12.5%`, `2.5 kg`.

use super::{Readings, number};

pub const CURRENCIES: &str = "$€£¥₹₽₩₺₴₪¢";

#[derive(Debug, PartialEq)]
pub struct Numeral {
    /// With a decimal point, and with a decimal comma. A percentage is a share: 25% is 0.25.
    pub readings: Readings,
    /// A currency sign, `%`, a word such as `kg`, or nothing.
    pub unit: String,
}

pub fn read(word: &str) -> Option<Numeral> {
    if word.len() > 64
        || !word.chars().any(char::is_numeric)
        || word.parse::<std::net::Ipv4Addr>().is_ok()
    {
        return None;
    }
    let plain: String = word.chars().map(plain_character).collect();
    let bracketed = plain.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let (mut rest, mut signs, mut unit) =
        (bracketed.unwrap_or(&plain).trim(), Vec::from_iter(bracketed.map(|_| '-')), None);
    let mut take = |mark: char, is_leading: bool| {
        let is_sign = mark == '-' || (mark == '+' && is_leading);
        let is_unit = unit.is_none() && (CURRENCIES.contains(mark) || mark == '%');
        signs.extend(is_sign.then_some(mark));
        unit = unit.or(is_unit.then_some(mark));
        is_sign || is_unit
    };
    while let Some(mark) = rest.chars().next().filter(|&mark| take(mark, true)) {
        rest = rest[mark.len_utf8()..].trim_start();
    }
    while let Some(mark) = rest.chars().next_back().filter(|&mark| take(mark, false)) {
        rest = rest[..rest.len() - mark.len_utf8()].trim_end();
    }
    let mut unit = unit.map(String::from).unwrap_or_default();
    if let Some((digits, name)) =
        rest.rsplit_once(' ').filter(|(_, name)| unit.is_empty() && is_unit(name))
    {
        (rest, unit) = (digits, name.to_owned());
    }

    let (digits, power) = rest
        .split_once(['e', 'E'])
        .map_or(Some((rest, 0)), |(digits, power)| Some((digits, power.parse::<i16>().ok()?)))?;
    let power = i32::from(power) - if unit == "%" { 2 } else { 0 };
    let sign = match signs[..] {
        [] => '+',
        [sign] => sign,
        _ => return None,
    };
    let readings = ['.', ','].map(|decimal| {
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        let is_sound = is_whole_part(whole)
            && is_digits(fraction)
            && digits.len() > usize::from(digits.contains(decimal));
        let whole = whole.replace(|c: char| !c.is_ascii_digit(), "");
        is_sound.then(|| number(format!("{sign}0{whole}.{fraction}0e{power}").as_bytes())).flatten()
    });
    (readings != [None; 2]).then_some(Numeral { readings: Readings(readings), unit })
}

/// A number with a decimal comma and nothing else special, which is how most such files go.
#[inline]
pub fn with_decimal_comma(word: &[u8]) -> Option<f64> {
    let mut buffer = [0; 32];
    let copy = buffer.get_mut(..word.len())?;
    for (to, &from) in copy.iter_mut().zip(word) {
        *to = match from {
            b'.' => return None,
            b',' => b'.',
            other => other,
        };
    }
    number(copy)
}

fn plain_character(character: char) -> char {
    match character {
        '−' | '–' => '-',
        '’' => '\'',
        // Full-width forms, as East Asian keyboards type them.
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8),
        _ if character.is_whitespace() => ' ',
        _ => character,
    }
}

fn is_unit(name: &str) -> bool {
    let is_part = |c: char| c.is_alphabetic() || "°/²³.".contains(c);
    name.starts_with(|c: char| c.is_alphabetic() || c == '°')
        && name.chars().count() <= 8
        && name.chars().all(is_part)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Digits, or groups of them between one kind of separator. In India only the last group has three.
fn is_whole_part(text: &str) -> bool {
    let Some(separator) = text.chars().find(|c| !c.is_ascii_digit()) else { return true };
    let groups: Vec<&str> = text.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let all_have = |size| middle.iter().all(|group| group.len() == size);
    ".,' ".contains(separator)
        && groups.iter().all(|group| is_digits(group))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (all_have(3) || (separator == ',' && all_have(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_as_they_are_typed() {
        let certain = [
            ("1 200,75", 1200.75),
            ("1.200.300", 1_200_300.0),
            ("12,34,567.5", 1_234_567.5),
            ("1’200", 1200.0),
            ("0,125", 0.125),
            ("($1,200.50)", -1200.5),
            ("-€ 3", -3.0),
            ("3.5-", -3.5),
            ("−２．５", -2.5),
            ("12.3 %", 0.123),
            ("1,5E-3", 0.0015),
            ("36.6 °C", 36.6),
        ];
        for (word, value) in certain {
            assert_eq!(
                read(word).and_then(|numeral| numeral.readings.by_itself()),
                Some(value),
                "{word}"
            );
        }
        assert_eq!(read("1,200").unwrap().readings, Readings([Some(1200.0), Some(1.2)]));
        for word in [
            "3+",
            "1.2.3",
            "192.168.100.101",
            "12 34",
            "--1",
            "<0.01",
            "5G",
            "1-2",
            "$1€",
            "1e999",
            ".e1",
        ] {
            assert_eq!(read(word), None, "{word}");
        }
    }
}
