//! Seeded properties of the file readers, and their fuzz target.
//!
//! `FUZZ_ROUNDS=1000000 FUZZ_SEED=7 cargo test --test reading` searches for longer than the usual run.

use clap::{Args, FromArgMatches};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};
use trainyard::error::{Code, Result};
use trainyard::ingest::{self, Bounds, Options};
use trainyard::limits::Limits;
use trainyard::math::random::{Random, seeded};
use trainyard::table::{Records, Table};

fn with_bounds<T>(read: impl FnOnce(&Bounds) -> T) -> T {
    static LIMITS: std::sync::LazyLock<Limits> = std::sync::LazyLock::new(|| {
        let flags = Limits::augment_args(clap::Command::new("test"))
            .get_matches_from(["test", "--max-upload=16MiB"]);
        Limits::from_arg_matches(&flags).unwrap()
    });
    read(&Bounds { limits: &LIMITS, make_room: &|_| Ok(()) })
}

fn read(file: &[u8], options: &Options) -> Result<Table> {
    with_bounds(|bounds| ingest::read(file, options, bounds)).map(|read| read.0)
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// A random table as JSON rows, and as text in a random dialect.
fn random_file(random: &mut Random) -> (Value, String) {
    let delimiter = *[",", ";", "\t", "|"].choose(random).unwrap();
    let line_end = *["\n", "\r\n", "\r"].choose(random).unwrap();
    let (decimal, thousands) =
        *[(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u{a0}")].choose(random).unwrap();
    let (date_style, quotes_all, marker) =
        (random.random_range(0..4), random.random_bool(0.2), *["", "NA"].choose(random).unwrap());
    let field =
        |text: &str| match quotes_all || text.contains(['"', '\n']) || text.contains(delimiter) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        };
    let kinds: Vec<u8> = [0]
        .into_iter()
        .chain((0..random.random_range(1..6)).map(|_| random.random_range(0..4)))
        .collect();
    let names: Vec<String> = (0..kinds.len())
        .map(|at| format!("{} {at}", ["mass", "größe", "a, b"].choose(random).unwrap()))
        .collect();
    let mut lines = vec![names.iter().map(|name| field(name)).collect::<Vec<_>>().join(delimiter)];
    let mut rows = Vec::new();
    for row in 0..random.random_range(3..40) {
        let mut cell = |column: usize| match kinds[column] {
            _ if row > 0 && column > 0 && random.random_bool(0.1) => {
                (Value::Null, marker.to_owned())
            }
            0 => {
                let (high, low, cents) = (
                    random.random_range(-99..100),
                    random.random_range(0..1000),
                    random.random_range(1..100),
                );
                let number = |thousands, decimal| {
                    if high == 0 {
                        format!("{low}{decimal}{cents:02}")
                    } else {
                        format!("{high}{thousands}{low:03}{decimal}{cents:02}")
                    }
                };
                (json!(number("", ".").parse::<f64>().unwrap()), number(thousands, decimal))
            }
            1 => {
                // The first day shows which part is the day.
                let (month, day) = (
                    random.random_range(1..=12),
                    random.random_range(if row == 0 { 13 } else { 1 }..=28),
                );
                let iso = format!("2024-{month:02}-{day:02}");
                let styles = [
                    iso.clone(),
                    format!("{day}/{month}/2024"),
                    format!("{month}/{day}/2024"),
                    format!("{day:02}.{month:02}.2024"),
                ];
                (json!(iso), styles[date_style].clone())
            }
            2 => [(json!(true), "TRUE".to_owned()), (json!(false), "false".to_owned())]
                .choose(random)
                .unwrap()
                .clone(),
            _ => ["ant", "New York", "a;b", "x, y", "say \"hi\"", "two\nlines", "ёж"]
                .choose(random)
                .map(|x| (json!(x), x.to_string()))
                .unwrap(),
        };
        let (values, texts): (Vec<Value>, Vec<String>) = (0..kinds.len()).map(&mut cell).unzip();
        lines.push(texts.iter().map(|text| field(text)).collect::<Vec<_>>().join(delimiter));
        rows.push(names.iter().cloned().zip(values).collect::<Map<_, _>>());
    }
    let top = *["", "\u{feff}", "Results of the trial\n\n", "# exported\n"].choose(random).unwrap();
    (
        json!(rows),
        top.replace('\n', line_end)
            + &lines.join(line_end)
            + [line_end, ""].choose(random).unwrap(),
    )
}

#[test]
fn random_tables_in_random_dialects_read_back() {
    let mut random = seeded(setting("FUZZ_SEED", 0));
    for _ in 0..setting("FUZZ_ROUNDS", 5000) / 10 {
        let (rows, file) = random_file(&mut random);
        let table = read(file.as_bytes(), &Options::default())
            .unwrap_or_else(|error| panic!("{error}\n{file:?}"));
        assert!(json!(Records(&table, 0..table.rows)) == rows, "{file:?}");
    }
}

#[test]
fn no_damage_makes_a_reader_panic_or_give_uneven_columns() {
    let samples: [&[u8]; 8] = [
        b"@relation r\n@attribute a {x,'y z'}\n@attribute b numeric\n@data\n'y z',1\n{1 2}\n?,3\n",
        b"# log\n  t   v\n  s   V\n 0.0  1e-3\n 0.5  -2\n\nnote\n",
        b"{\"a\": 1, \"b\": \"x\"}\n{\"b\": \"\\u00e9\", \"a\": null}\n",
        b"sep=;\nT;;\n\na;b;c\n;kg;%\nx;(1 200,5);3 Jan 2024 2:05 PM\ny;$3;25.03.24\nTotal;4;\n",
        b"x\n\n1\n\n\n2\r\n",
        include_bytes!("data/sample.xlsx"),
        include_bytes!("data/sample.parquet"),
        include_bytes!("data/types.parquet"),
    ];
    let pieces = [
        "\"", "\n", "\r", ",", ";", "\t", " ", "#", "-", ".", ":", "%", "{", "}", "'", "é", "€",
        "９", "0", "e999", "NA", "T", "\u{feff}",
    ];
    let mut random = seeded(setting("FUZZ_SEED", 0));
    for _ in 0..setting("FUZZ_ROUNDS", 5000) {
        let clean = samples
            .get(random.random_range(0..10))
            .map_or_else(|| random_file(&mut random).1.into_bytes(), |x| x.to_vec());
        let mut file = clean.clone();
        for _ in 0..random.random_range(1..5) {
            let at = random.random_range(0..=file.len());
            let end = file.len().min(at + [0, 1, 1, 8, 1000].choose(&mut random).unwrap());
            let piece = [pieces.choose(&mut random).unwrap().as_bytes(), &[random.random()], &[]]
                .choose(&mut random)
                .unwrap()
                .to_vec();
            file.splice(at..end, piece);
        }
        let query = [
            "",
            "",
            "",
            "header=2",
            "header=false",
            "skip=2",
            "footer=2",
            "delimiter=space",
            "decimal=,&dates=ymd&invalid=missing",
        ];
        let options: Options =
            trainyard::checked::from_query(query.choose(&mut random).unwrap()).unwrap();
        let outcomes = std::panic::catch_unwind(|| {
            let like = read(&clean, &Options::default())
                .unwrap_or_else(|error| panic!("{error} {:?}", String::from_utf8_lossy(&clean)));
            let answer = with_bounds(|bounds| ingest::read_like(&file, &options, bounds, &like));
            [
                read(&file, &options),
                answer
                    .map(|sent| if let ingest::Sent::Rows(rows) = sent.0 { rows.0 } else { like }),
            ]
        });
        let shown = String::from_utf8_lossy(&file);
        for outcome in outcomes.unwrap_or_else(|_| panic!("{options:?} {shown:?}")) {
            match outcome {
                Ok(table) => assert!(
                    table.rows > 0 && table.columns.iter().all(|x| x.rows() == table.rows),
                    "{shown:?}"
                ),
                Err(error) => assert_ne!(error.code, Code::Internal, "{error} {shown:?}"),
            }
        }
    }
}
