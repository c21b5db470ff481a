//! Every format gives the same table, and the same answers.

use std::io::{Cursor, Read, Write};

use flate2::{Compression, write::GzEncoder};
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::app::{App, path, send, without};

const CSV: &str = "name,mass,day,ok,zip\n\"Ann \"\"A\"\", Lee\",1.234,2024-03-25,true,00501\nDéa,,2024-04-03 14:05,false,90210\nBob,-1200.75,,,01234\n";
const ARFF: &str = "% A note\n@RELATION sample\n@attribute name string\n@attribute 'mass' REAL\n@attribute day date\n@attribute ok string\n\
    @attribute zip {00501, 90210, 01234}\n@data\n'Ann \"A\", Lee', 1.234, 2024-03-25, true, 00501\n% Another\n\n\
    Déa,?,'2024-04-03T14:05:00',false,90210\n{0 Bob, 1 -1200.75, 4 01234}\n";
const XLSX: &[u8] = include_bytes!("../data/sample.xlsx");
const ODS: &[u8] = include_bytes!("../data/sample.ods");
const PARQUET: &[u8] = include_bytes!("../data/sample.parquet");

fn sample() -> Value {
    json!([
        {"name": "Ann \"A\", Lee", "mass": 1.234, "day": "2024-03-25", "ok": true, "zip": "00501"},
        {"name": "Déa", "mass": null, "day": "2024-04-03T14:05:00Z", "ok": false, "zip": "90210"},
        {"name": "Bob", "mass": -1200.75, "day": null, "ok": null, "zip": "01234"},
    ])
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

/// A workbook with the first `old` in one of its parts replaced.
fn edited(workbook: &[u8], part: &str, old: &str, new: &str) -> Vec<u8> {
    let (mut from, mut to) = (
        zip::ZipArchive::new(Cursor::new(workbook)).unwrap(),
        zip::ZipWriter::new(Cursor::new(Vec::new())),
    );
    let mut text = String::new();
    from.by_name(part).unwrap().read_to_string(&mut text).unwrap();
    assert!(text.contains(old));
    for index in (0..from.len())
        .filter(|&index| Some(index) != from.index_for_name(part))
        .collect::<Vec<_>>()
    {
        to.raw_copy_file(from.by_index_raw(index).unwrap()).unwrap();
    }
    to.start_file(part, zip::write::SimpleFileOptions::default()).unwrap();
    to.write_all(text.replacen(old, new, 1).as_bytes()).unwrap();
    to.finish().unwrap().into_inner()
}

#[tokio::test]
async fn every_format_uploads_predicts_and_evaluates_alike() {
    let app = App::start();
    let model =
        app.fit(CSV, json!({"algorithm": "linear", "target": "ok", "params": {"l2": 1}})).await;
    let expected = app.predict(&model, CSV).await["probabilities"].clone();
    let lines: String =
        sample().as_array().unwrap().iter().map(|row| format!("{row}\r\n")).collect();
    let utf16: Vec<u8> =
        format!("\u{feff}{CSV}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        CSV.as_bytes(),
        &utf16,
        lines.as_bytes(),
        ARFF.as_bytes(),
        XLSX,
        include_bytes!("../data/sample.xls"),
        ODS,
        PARQUET,
    ];
    for (index, file) in
        files.into_iter().flat_map(|file| [file.to_vec(), gzipped(file)]).enumerate()
    {
        assert_eq!(app.read(&file, "").await.0, sample(), "file {index}");
        let form = Form::new().part("file", Part::bytes(file.clone()).file_name("table"));
        let answers = send(app.request(Method::POST, &path(&model, "/predict")).multipart(form))
            .await
            .expect(200);
        assert_eq!(answers["probabilities"], expected, "file {index}");
        let evaluation =
            send(app.request(Method::POST, &path(&model, "/evaluations?wait=60")).body(file))
                .await
                .expect(201);
        assert_eq!(
            without(&evaluation["metrics"], "curves"),
            model["metrics"]["train"],
            "file {index}"
        );
    }
}

#[tokio::test]
async fn a_workbook_says_what_it_passed_over() {
    let app = App::start();
    assert_eq!(app.read(XLSX, "").await.1, json!(["sheet_chosen", "rows_skipped", "rows_skipped"]));
    for query in ["sheet=other", "sheet=2"] {
        assert_eq!(app.read(XLSX, query).await, (json!([{"x": 7}]), json!([])));
    }
    app.try_upload(XLSX, "sheet=Resluts").await.refused(422, &["`Results`"]);
    app.try_upload(XLSX, "types=name:number").await.refused(422, &["row 4"]);
}

#[tokio::test]
async fn parquets_types_keep_their_meaning() {
    let expected = json!([{
        "price": -12.35, "date": "1969-07-20", "big": "18446744073709551615", "small": -5, "at": "2024-01-01T06:00:00Z", "inner.x": 1.5,
    }]);
    assert_eq!(App::start().read(include_bytes!("../data/types.parquet"), "").await.0, expected);
}

#[tokio::test]
async fn broken_and_oversized_files_are_refused_and_leave_nothing() {
    let app = App::with_flags(&["--max-upload=4MiB"]);
    let (sheet, padding) = ("xl/worksheets/sheet1.xml", " ".repeat(5 << 20));
    let far_in_excel = r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>"#;
    let ods_rows = |cell: &str| {
        let gap = r#"<table:table-cell table:number-columns-repeated="90"/>"#;
        let value = r#"<table:table-cell office:value-type="float" office:value="1"/>"#;
        let rows = format!(
            r#"<table:table-row table:number-rows-repeated="1000000">{gap}{}</table:table-row>"#,
            cell.replace('1', value)
        );
        edited(
            ODS,
            "content.xml",
            "</table:table>",
            &format!("{rows}<table:table-row>{gap}{value}</table:table-row></table:table>"),
        )
    };
    let cases: [(Vec<u8>, u16, &[&str]); 13] = [
        (b"```json\n[{}]\n```".to_vec(), 422, &["code fence"]),
        (br#"[{"x": NaN}]"#.to_vec(), 400, &["send null"]),
        (gzipped(CSV.as_bytes())[..40].to_vec(), 422, &["gzip", "cut off"]),
        (XLSX[..XLSX.len() / 2].to_vec(), 422, &["workbook", "cut off"]),
        (PARQUET[..PARQUET.len() / 2].to_vec(), 422, &["Parquet", "cut off"]),
        (b"\x89PNG\r\n\x1a\n".to_vec(), 422, &["an image"]),
        (ARFF.replace("90210\n", "90210,9\n").into(), 422, &["line 12"]),
        (b"{\"x\": 1}\n{\"x\": 2\n".to_vec(), 400, &["line 2"]),
        (gzipped(padding.as_bytes()), 413, &["--max-upload"]),
        (edited(XLSX, sheet, "</sheetData>", &(padding + "</sheetData>")), 413, &["--max-upload"]),
        (edited(XLSX, sheet, "</sheetData>", far_in_excel), 422, &["far from the table"]),
        (ods_rows(""), 422, &["far from the table"]),
        (ods_rows("1"), 413, &["--max-upload"]),
    ];
    for (file, status, words) in cases {
        app.try_upload(file, "").await.refused(status, words);
    }
    assert_eq!(app.get("/v1/datasets").await.json["items"], json!([]));
}
