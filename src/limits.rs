//! Every limit that a request can meet. Each is a flag, and each refusal names its flag.

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The largest body that holds rows
    #[arg(long, env = "TRAINYARD_MAX_UPLOAD", default_value = "2GiB", value_parser = size, value_name = "SIZE")]
    pub max_upload: usize,

    /// The largest JSON body that holds no rows, and any body that a `predict` token sends
    #[arg(long, env = "TRAINYARD_MAX_REQUEST", default_value = "1MiB", value_parser = size, value_name = "SIZE")]
    pub max_request: usize,

    /// Memory for jobs, uploads, batch predictions and caches together [default: 70% of the machine's or the container's]
    #[arg(long, env = "TRAINYARD_MAX_MEMORY", value_parser = size, value_name = "SIZE")]
    pub max_memory: Option<usize>,

    /// The most columns in a table
    #[arg(long, env = "TRAINYARD_MAX_COLUMNS", default_value_t = 20_000, value_name = "N")]
    pub max_columns: usize,

    /// The most classes in a target
    #[arg(long, env = "TRAINYARD_MAX_CLASSES", default_value_t = 1000, value_name = "N")]
    pub max_classes: usize,

    /// The most fits in one training request
    #[arg(long, env = "TRAINYARD_MAX_FITS", default_value_t = 10_000, value_name = "N")]
    pub max_fits: usize,

    /// The most learners nested in each other
    #[arg(long, env = "TRAINYARD_MAX_NESTING", default_value_t = 4, value_name = "N")]
    pub max_nesting: usize,

    /// The most rows that `POST /v1/cluster` takes. Its body may have 1 KiB for each
    #[arg(long, env = "TRAINYARD_MAX_CLUSTER_ROWS", default_value_t = 10_000, value_name = "N")]
    pub max_cluster_rows: usize,

    /// The longest that `POST /v1/cluster` or a question of separability works
    #[arg(
        long,
        env = "TRAINYARD_MAX_INSTANT_SECONDS",
        default_value_t = 10,
        value_name = "SECONDS"
    )]
    pub max_instant_seconds: u32,

    /// The most jobs that run at once. One user gets at most half of them, rounded up
    #[arg(long, env = "TRAINYARD_MAX_RUNNING", default_value = "8", value_name = "N")]
    pub max_running: std::num::NonZeroU16,

    /// The longest that a job runs
    #[arg(
        long,
        env = "TRAINYARD_MAX_JOB_SECONDS",
        default_value_t = 86_400,
        value_name = "SECONDS"
    )]
    pub max_job_seconds: u32,

    /// The most jobs that each user has waiting in the queue
    #[arg(long, env = "TRAINYARD_MAX_QUEUED", default_value_t = 500, value_name = "N")]
    pub max_queued: u32,

    /// The most that each user stores, unless the admin sets another quota for them
    #[arg(long, env = "TRAINYARD_MAX_STORAGE", default_value = "50GiB", value_parser = size, value_name = "SIZE")]
    pub max_storage: usize,

    /// The requests a minute of a `predict` token that has no `rate_limit` of its own
    #[arg(long, env = "TRAINYARD_PREDICT_RATE", default_value = "1200", value_name = "N")]
    pub predict_rate: std::num::NonZeroU32,

    /// The most requests that each user has in flight with over 1 MiB of rows
    #[arg(long, env = "TRAINYARD_MAX_LARGE_REQUESTS", default_value_t = 8, value_name = "N")]
    pub max_large_requests: u16,

    /// A request whose bytes stop arriving for so long is closed
    #[arg(long, env = "TRAINYARD_IDLE_TIMEOUT", default_value_t = 60, value_name = "SECONDS")]
    pub idle_timeout: u32,
}

fn size(text: &str) -> Result<usize, parse_size::Error> {
    parse_size::parse_size(text).map(|bytes| bytes as usize)
}

/// A size as people say it, such as "1.5 GiB".
pub fn in_words(bytes: f64) -> String {
    let power = (bytes.log(1024.0) as i32).clamp(0, 4);
    let amount = (bytes / 1024_f64.powi(power) * 10.0).round() / 10.0;
    format!("{amount} {}", ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize])
}
