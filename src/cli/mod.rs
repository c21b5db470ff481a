//! Flags and subcommands.

mod backup;
mod data_dir;
mod health;
mod serve;
mod token;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use axum::http::HeaderValue;
use clap::{Parser, Subcommand};

use crate::limits::Limits;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Upload a table, train a model in the background, and get predictions over REST.
///
/// With no command, it serves. TRAINYARD_ADMIN_TOKEN supplies the admin's token; without it, the first
/// start makes one. RUST_LOG=debug logs every request.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// The address to serve on
    #[arg(
        long,
        env = "TRAINYARD_LISTEN",
        default_value = "127.0.0.1:8080",
        value_name = "ADDRESS",
        global = true
    )]
    listen: String,

    /// Where the database and the admin's token are kept
    #[arg(
        long,
        env = "TRAINYARD_DATA_DIR",
        default_value = "trainyard-data",
        value_name = "DIR",
        global = true
    )]
    data_dir: PathBuf,

    /// The threads that a fit uses [default: one for each core]
    #[arg(long, env = "TRAINYARD_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Let only pages from these origins call the API [default: any]
    #[arg(long, env = "TRAINYARD_CORS_ORIGIN", value_delimiter = ',', value_name = "ORIGINS", value_parser = origin)]
    cors_origin: Vec<HeaderValue>,

    /// How log lines are written
    #[arg(long, env = "TRAINYARD_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Print the OpenAPI document
    Openapi,
    /// Exit with 0 if the server at --listen is ready
    Health,
    /// Write a consistent copy of the database, while the server runs or not
    Backup {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Fill a new data directory from a backup
    Restore { file: PathBuf },
    /// Give a user a new token, and revoke those of the scope `full`
    Token {
        /// The token of `admin` goes to admin-auth, and any other's is printed
        user: String,
        /// Revoke the tokens of the scopes `read` and `predict` too
        #[arg(long)]
        all: bool,
    },
}

fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = text.trim_end_matches('/').parse().ok().filter(|_| text.contains("://"));
    origin.ok_or("write an origin as https://lab.example")
}

pub fn run() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match &cli.command {
        None => serve::run(cli),
        Some(Command::Health) => health::check(&cli.listen),
        Some(Command::Backup { file }) => backup::backup(&cli.data_dir, file),
        Some(Command::Restore { file }) => backup::restore(&cli.data_dir, file),
        Some(Command::Token { user, all }) => token::replace(&cli, user, *all),
        Some(Command::Openapi) => std::io::Write::write_all(
            &mut std::io::stdout(),
            crate::http::openapi_yaml().as_bytes(),
        )
        .map_err(Into::into),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("trainyard: {cause}");
            ExitCode::FAILURE
        }
    }
}
