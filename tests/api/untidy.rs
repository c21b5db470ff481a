//! Text as people type and export it.

use serde_json::{Value, json};

use crate::app::{App, each, path};

const CLEAN: &str = "kind,mass,load\nant,1.5,10\nbee,1200.75,20\nfly,-3,45\n";

#[tokio::test]
async fn a_table_is_found_wherever_it_lies_and_what_was_skipped_is_said() {
    let app = App::start();
    let (expected, _) = app.read(CLEAN, "").await;
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let silent = [
        CLEAN.replace(',', "|").replace('\n', "\r"),
        format!("sep=;\r\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace(',', ", ").replace("45", "\"45\""),
        CLEAN.replace('\n', ",\n"),
        format!(",{}", CLEAN.trim().replace('\n', "\n,")),
        format!("{header}\n{}", rows.replace('\n', ",\n\n")),
        format!("\n\n{CLEAN},,\n,,\n"),
        CLEAN.replace(',', "   "),
        format!("# {}", CLEAN.replace(',', " ")),
    ];
    let announced = [
        format!("Bench 4 results\n{CLEAN}"),
        format!("Bench 4 results,,\n,,\n{CLEAN}"),
        format!("Operator:,Kim\nRun:,12\n\n{CLEAN}"),
        format!("# logger at 2\n{}", CLEAN.replace(',', " ")),
        format!("```csv\n{CLEAN}```\n"),
        format!("{header}\n,kg,N\n{rows}"),
        format!("Insect,Measured,\n{CLEAN}"),
        format!("{CLEAN}Total,1199.25,75\n"),
        format!("{CLEAN}Total,1199.25,75\nSource: the lab,,\n"),
        format!("{CLEAN}\nSource: the lab\n"),
        CLEAN.replace("bee", ",,\nbee"),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        CLEAN.replace("1200.75", "\"$1,200.75\"").replace("-3", "(3)"),
    ];
    for (files, is_announced) in [(&silent[..], false), (&announced[..], true)] {
        for file in files {
            let (found, warnings) = app.read(file, "").await;
            assert_eq!(
                (&found, warnings != json!([])),
                (&expected, is_announced),
                "{file}: {warnings}"
            );
        }
    }
}

#[tokio::test]
async fn names_come_from_the_header_if_there_is_one() {
    let app = App::start();
    let cases: [(&str, &str, &[&str], usize); 16] = [
        (",x,x\n,min,max\ng,,\na,1,2\nb,3,5\nc,4,9\n", "", &["g", "min", "max"], 3),
        ("# of rooms,price\n2,100\n3,150\n", "", &["# of rooms", "price"], 2),
        ("gene,0,6,24\nA,1.5,2.5,3.1\nB,0.5,0.2,4\n", "", &["gene", "0", "6", "24"], 2),
        (
            "item,size,note\nshirt,M,\nshoe,42,a\nshoe,43,b\nboot,44,c\n",
            "",
            &["item", "size", "note"],
            4,
        ),
        ("id, name, n\n0, \"Lee, Ann\", 0\n1, \"Ray, Bo\", 5\n", "", &["id", "name", "n"], 2),
        ("5.5,3.25,red\n4.5,2.75,blue\n", "", &["column_1", "column_2", "column_3"], 2),
        ("5.5,3.25\n4.5,2.75\n", "header=true", &["5.5", "3.25"], 1),
        ("a,b\nc,d\n", "header=false", &["column_1", "column_2"], 2),
        ("x,x, y \n1,2,3\n", "", &["x", "x_2", "y"], 1),
        ("land,2019,2020\nPeru,1.5,2.5\nChad,3,4\n", "", &["land", "2019", "2020"], 2),
        (
            "400,410,420,430\n0.1,0.5,0.2,0.9\n0.3,0.1,0.2,0.4\n",
            "",
            &["400", "410", "420", "430"],
            2,
        ),
        (",0,1\n0,5,7\n1,6,2\n", "", &["column_1", "0", "1"], 2),
        ("\"x\" \"y\"\n\"a\" 1.5 2\n\"b\" 2.5 3\n\"c\" 2.5 3\n", "", &["column_1", "x", "y"], 3),
        (
            "day,,night,\nlow,high,low,high\n1,5,2,3\n2,7,1,4\n",
            "",
            &["day low", "day high", "night low", "night high"],
            2,
        ),
        ("full name\nAnn Lee\nBo Ray\n", "", &["full name"], 2),
        ("a \"note\nx,y\n1,2\n3,4\n9,9\n", "skip=1&footer=1", &["x", "y"], 2),
    ];
    for (file, query, names, rows) in cases {
        let dataset = app.try_upload(file, query).await.expect(201);
        assert_eq!(
            (each(&dataset["columns"], "name"), &dataset["rows"]),
            (json!(names), &json!(rows)),
            "{file}"
        );
    }
}

#[tokio::test]
async fn a_cell_is_settled_by_its_column_its_file_or_an_option() {
    let app = App::start();
    let cases: [(&str, &str, Value); 14] = [
        ("x,tags\n1.125,1\n2.125,\"1,2\"\n3.125,2\n", "", json!([1.125, 2.125, 3.125])),
        ("x;y\n1,200;a\n2,5;b\n", "", json!([1.2, 2.5])),
        ("x;y\n1.200;0,5\n3.400;1,25\n", "", json!([1200, 3400])),
        ("x,y\n\"1,200\",0.5\n35,1.25\n", "", json!([1200, 35])),
        ("x;y\n1,200;a\n35;b\n", "decimal=,", json!([1.2, 35])),
        ("x\n1.200\n3.400\n", "", json!([1.2, 3.4])),
        ("x\n1 200\n35 000\n", "", json!([1200, 35000])),
        ("x\n12.5%\n0\n#DIV/0!\n", "", json!([0.125, 0, null])),
        ("x\n2.5 kg\n3 kg\n", "", json!([2.5, 3])),
        ("x\n2 stars\n3 stars\n", "", json!(["2 stars", "3 stars"])),
        ("x\n03/04/2024\n25/04/2024\n", "", json!(["2024-04-03", "2024-04-25"])),
        ("x,y\n03/04/2024,12/25/2024\n", "", json!(["2024-03-04"])),
        ("x\n03/04/2024\n", "dates=dmy", json!(["2024-04-03"])),
        ("x,y\nNA,1\nK,2\n,3\n", "missing=", json!(["NA", "K", null])),
    ];
    for (file, query, expected) in cases {
        assert_eq!(each(&app.read(file, query).await.0, "x"), expected, "{file}");
    }
    assert_eq!(
        app.read(b"\xec\xe0\xf1\xf1\xe0\n1\n", "encoding=windows-1251").await.0,
        json!([{"масса": 1}])
    );
}

#[tokio::test]
async fn what_nothing_settles_is_refused_with_the_option_that_would() {
    let app = App::start();
    let cases: [(&str, &[&str]); 8] = [
        ("kind,x\na,1\nb,2\nc,4\nAll,7\n", &["line 5", "footer=1"]),
        ("a,b\ninf,inf\n2.5,3.5\n3,4.5\n", &["`inf`"]),
        ("taken,y\n03/04/2024,1\n05/06/2024,2\n", &["`taken`", "line 2", "dates="]),
        ("x;y\n1,200;a\n35;b\n", &["`x`", "`1,200`", "decimal="]),
        ("mass\n2,5\n3,5\n", &["line 2", "`delimiter`"]),
        ("kind,x\na,1\nb,2\nc,4\n,7\n", &["line 5", "footer=1"]),
        ("x\n1.5 kg\n2.5 kg\n500 g\n", &["`500 g`"]),
        ("x,y\n1,2\n3,4\n5", &["line 4"]),
    ];
    for (file, words) in cases {
        app.try_upload(file, "").await.refused(422, words);
    }
}

#[tokio::test]
async fn an_ambiguous_cell_follows_the_training_file() {
    let app = App::start();
    let file = "x;day;y\n1,5;25/03/2024;1,5\n1200;04/03/2024;2,5\n1,2;03/04/2024;3,5\n";
    let request = |feature| json!({"algorithm": "knn", "params": {"k": 1}, "target": "y", "features": [feature]});
    let (by_x, by_day) = (app.fit(file, request("x")).await, app.fit(file, request("day")).await);
    let cases = [
        (&by_x, "x;z\n1,200;a", 3.5),
        (&by_x, "x;z\n1.200;a", 2.5),
        (&by_x, "x,z\n1.200,a", 3.5),
        (&by_x, r#"[{"x": 1.200}]"#, 3.5),
        (&by_x, "x,z\n\"1,200\",0.5", 2.5),
        (&by_day, "day\n03/04/2024", 3.5),
        (&by_day, "day\n03/04/2024\n03/25/2024", 2.5),
        (&by_day, "day\n4 March 2024", 2.5),
    ];
    for (model, rows, expected) in cases {
        assert_eq!(app.predict(model, rows).await["predictions"][0], expected, "{rows}");
    }
}

#[tokio::test]
async fn a_dataset_that_lost_a_spelling_is_not_scored() {
    let app = App::start();
    app.try_upload("c,y\n1.10,1.5\n1.1,2.5\nNA,3.5\n", "name=train&types=c:category&missing=")
        .await
        .expect(201);
    let model = app.train(json!({"dataset": "train", "algorithm": "linear", "target": "y", "test": {"method": "none"}})).await;
    for (file, option) in [("c\n1.10\n1.1", "types=c:category"), ("c\nNA\nEU", "missing=")] {
        app.upload("new", file).await;
        app.post(&path(&model, "/predict"), json!({"dataset": "new"}))
            .await
            .refused(422, &[option]);
        app.try_upload(file, &format!("name=new&{option}")).await.expect(201);
        assert_eq!(
            app.predict(&model, json!({"dataset": "new"})).await,
            app.predict(&model, file).await
        );
    }
}

#[tokio::test]
async fn every_row_to_predict_gets_its_answer() {
    let app = App::start();
    let model = app
        .fit("c,x,y\nsum,3,3.5\na,1,1.5\nb,2,2.5\n", json!({"algorithm": "linear", "target": "y"}))
        .await;
    for rows in [
        "c,x\na,1\n,\n",
        "c,x\n,\n,\n",
        "c,x\na,1\nsum,2",
        "c,x,t\na,,PC1\nb,,12\nb,,13",
        "n,c,x\nA,a,1\n,,\nB,,",
    ] {
        let answers = app.predict(&model, rows).await["predictions"].as_array().unwrap().len();
        assert_eq!(answers, rows.lines().count() - 1, "{rows}");
    }
    app.post(&path(&model, "/predict"), "x,z,c\nabc,,a\n1,2,b\n3,4,a")
        .await
        .refused(422, &["`abc`"]);
}
