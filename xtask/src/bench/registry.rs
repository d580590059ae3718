//! `tflatch-registry`'s look-ups beside nginx's rate for the same bytes, and its memory while a large
//! provider goes in and out.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Bench, Table, Target};
use crate::tools::Tool;
use crate::workspace;

const NGINX: Tool = Tool::conda("nginx", "1.31.1");
const WRK: Tool = Tool::conda("wrk", "4.2.0");
const SQLITE: Tool = Tool::conda("sqlite", "3.53.4");

const VERSIONS_EACH: usize = 10;
const ROUNDS: usize = 5;
const PROVIDER_MEGABYTES: usize = 500;
const ARCHIVE: &str = "terraform-provider-large_1.0.0_linux_amd64.zip";

/// A server on loopback, which ends when this is dropped.
struct Server {
    process: Child,
    url: String,
}

struct Registry {
    server: Server,
    key: String,
    /// The path of the namespace `acme` in the API.
    authority: String,
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let binary = workspace::build("tflatch-registry", "release")?;
    look_ups(bench, &binary)?;
    large_provider(bench, &binary)
}

fn look_ups(bench: &Bench, binary: &Path) -> Result<()> {
    let (small, large) = (filled(bench, binary, 100)?, filled(bench, binary, 10_000)?);
    let files = bench.scratch().join("nginx");
    let answer = small.call("/v1/modules/acme/m1/aws/versions", &[])?;
    for number in 1..=100 {
        let module = files.join(format!("v1/modules/acme/m{number}/aws"));
        fs::create_dir_all(&module)?;
        fs::write(module.join("versions"), &answer)?;
    }
    let nginx = nginx(&files)?;
    let loads = [
        (&nginx, &small.key, 100),
        (&small.server, &small.key, 100),
        (&large.server, &large.key, 10_000),
    ];
    let mut rates = [Vec::new(), Vec::new(), Vec::new()];
    // In turns, so that a busy moment on the machine costs each the same.
    for _ in 0..ROUNDS {
        for ((server, key, modules), rates) in loads.iter().zip(&mut rates) {
            rates.push(rate(bench, server, key, *modules)?);
        }
    }
    let [theirs, few, many] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    let mut table = Table::new("Version look-ups a second, with a key and a log line for each");
    table
        .figure("nginx", theirs, Target::None)
        .figure("tflatch-registry, 1,000 versions", few, Target::None)
        .figure("tflatch-registry, 100,000 versions", many, Target::None)
        .figure(
            "1,000 versions against nginx",
            few / theirs,
            Target::AtLeast(0.5),
        )
        .figure(
            "100,000 versions against nginx",
            many / theirs,
            Target::AtLeast(0.5),
        )
        .figure("100,000 against 1,000", many / few, Target::AtLeast(0.85));
    println!("{table}");
    Ok(())
}

/// One module is uploaded, and its rows are copied for the others.
fn filled(bench: &Bench, binary: &Path, modules: usize) -> Result<Registry> {
    let folder = bench.scratch().join(format!("modules-{modules}"));
    let mut registry = Registry::start(binary, &folder)?;
    let made = registry.call(
        &format!("{}/api-keys", registry.authority),
        &["--data", "{}"],
    )?;
    let made: Value = serde_json::from_str(&made)?;
    made["id"]
        .as_str()
        .context("no key")?
        .clone_into(&mut registry.key);
    shell(&folder, "touch main.tf; tar -cf module.tar main.tf")?;
    let form = format!("module=@{}", folder.join("module.tar").display());
    for minor in 0..VERSIONS_EACH {
        registry.call(
            &format!("/v1/api/modules/acme/m1/aws/1.{minor}.0/upload-files"),
            &["--form", &form],
        )?;
    }
    let copy = format!(
        "INSERT INTO artifacts SELECT id || value, namespace_id, 'm' || value, 'm' || value, target_system, created, updated
            FROM artifacts, generate_series(2, {modules});
        INSERT INTO versions SELECT artifact_id || value, version, digest, content, created
            FROM versions, generate_series(2, {modules});
        PRAGMA wal_checkpoint(TRUNCATE)"
    );
    output(
        Command::new(SQLITE.program("sqlite3")?)
            .arg(folder.join("registry.db"))
            .arg(copy),
    )?;
    Ok(registry)
}

/// Serves a folder. It logs each request, as the registry does, and checks no key.
fn nginx(folder: &Path) -> Result<Server> {
    let port = free_port()?;
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path .;"));
    let settings = format!(
        "daemon off; master_process off; user root root; pid pid; events {{}}
        http {{ {} access_log access.log; keepalive_requests 100000000; default_type application/json;
            open_file_cache max=1000; server {{ listen 127.0.0.1:{port}; root .; }} }}",
        temporary.concat()
    );
    fs::write(folder.join("nginx.conf"), settings)?;
    let mut command = on_core(0, &NGINX.install()?.join("sbin/nginx"));
    Server::start(
        command
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(folder),
        port,
    )
}

/// Requests a second for random modules, over 32 connections.
fn rate(bench: &Bench, server: &Server, key: &str, modules: usize) -> Result<f64> {
    let script = bench.scratch().join("random.lua");
    let lua = format!(
        r#"local all = {{}}
        function init() for n = 1, {modules} do all[n] = wrk.format("GET", "/v1/modules/acme/m" .. n .. "/aws/versions") end end
        function request() return all[math.random({modules})] end"#
    );
    fs::write(&script, lua)?;
    let mut wrk = on_core(1, &WRK.program("wrk")?);
    wrk.args([
        "-t1",
        "-c32",
        "-d3s",
        "-H",
        &format!("Authorization: Bearer x-api-key:{key}"),
    ]);
    let report = output(wrk.arg("-s").arg(script).arg(&server.url))?;
    ensure!(
        !report.contains("Non-2xx") && !report.contains("Socket errors"),
        "requests failed:\n{report}"
    );
    let rate = report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"));
    Ok(rate.context("wrk gave no rate")?.trim().parse()?)
}

fn large_provider(bench: &Bench, binary: &Path) -> Result<()> {
    let folder = bench.scratch().join("provider");
    let registry = Registry::start(binary, &folder)?;
    let (mut random, mut block) = (fastrand::Rng::with_seed(1), vec![0; 1_000_000]);
    let mut program = BufWriter::new(File::create(folder.join("terraform-provider-large"))?);
    for _ in 0..PROVIDER_MEGABYTES {
        random.fill(&mut block);
        program.write_all(&block)?;
    }
    program.flush()?;
    shell(
        &folder,
        &format!("zip -qm0 {ARCHIVE} terraform-provider-large"),
    )?;
    let armor = shell(
        &folder,
        "sha256sum *.zip > SHA256SUMS
        export GNUPGHOME=$PWD; gpg --batch --passphrase '' --quick-generate-key bench ed25519
        gpg --detach-sign SHA256SUMS; gpg --armor --export; gpgconf --kill all",
    )?;
    let key = json!({ "ascii_armor": armor }).to_string();
    registry.call(&format!("{}/keys", registry.authority), &["--data", &key])?;

    let (url, start) = (&registry.server.url, Instant::now());
    let mut publish = bench.tflatch();
    publish
        .args(["publish", "provider", &format!("{url}/acme/large"), "1.0.0"])
        .arg(&folder);
    output(publish.env("TFLATCH_REGISTRY_KEY", &registry.key))?;
    let upload = start.elapsed();
    let package: Value = serde_json::from_str(
        &registry.call("/v1/providers/acme/large/1.0.0/download/linux/amd64", &[])?,
    )?;
    let link = package["download_url"].as_str().context("no link")?;
    let fetch = |url: String| {
        let start = Instant::now();
        let script = format!("curl -fsS --noproxy '*' '{url}' | cmp - *.zip");
        shell(&folder, &script).map(|_| start.elapsed().as_secs_f64())
    };
    let download = fetch(format!("{url}{link}"))?;
    let nginx = nginx(&folder)?;
    let theirs = fetch(format!("{}/{ARCHIVE}", nginx.url))?;

    let mut table = Table::new(format!(
        "A provider of {PROVIDER_MEGABYTES} MB, published and downloaded"
    ));
    table
        .figure("upload, seconds", upload.as_secs_f64(), Target::None)
        .figure("download, seconds", download, Target::None)
        .figure("download from nginx, seconds", theirs, Target::None)
        .figure("nginx's peak memory, MB", nginx.peak_mb()?, Target::None)
        .figure(
            "the registry's peak memory, MB",
            registry.server.peak_mb()?,
            Target::AtMost(100.0),
        );
    println!("{table}");
    Ok(())
}

impl Registry {
    fn start(binary: &Path, folder: &Path) -> Result<Self> {
        let admin: String = std::iter::repeat_with(fastrand::alphanumeric)
            .take(32)
            .collect();
        let (port, mut command) = (free_port()?, on_core(0, binary));
        fs::create_dir_all(folder)?;
        command
            .args([
                "serve",
                "--listen",
                &format!("127.0.0.1:{port}"),
                "--data-dir",
            ])
            .arg(folder);
        command
            .env_clear()
            .env("TFLATCH_REGISTRY_ADMIN_KEY", &admin);
        let mut registry = Self {
            server: Server::start(command.stderr(File::create(folder.join("log"))?), port)?,
            key: admin,
            authority: String::new(),
        };
        let made = registry.call("/v1/api/authorities/", &["--data", r#"{"name":"acme"}"#])?;
        let made: Value = serde_json::from_str(&made)?;
        registry.authority = format!(
            "/v1/api/authorities/{}",
            made["id"].as_str().context("no id")?
        );
        Ok(registry)
    }

    fn call(&self, path: &str, arguments: &[&str]) -> Result<String> {
        let mut curl = Command::new("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--noproxy",
            "*",
            "-H",
            &format!("X-API-Key: {}", self.key),
        ]);
        output(
            curl.args(arguments)
                .arg(format!("{}{path}", self.server.url)),
        )
    }
}

impl Server {
    fn start(command: &mut Command, port: u16) -> Result<Self> {
        let mut server = Self {
            process: command.stdin(Stdio::null()).spawn()?,
            url: format!("http://127.0.0.1:{port}"),
        };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(
                server.process.try_wait()?.is_none(),
                "{:?} ended",
                command.get_args()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    fn peak_mb(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("no peak")?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Each server has one core, and the load another.
fn on_core(core: u8, program: &Path) -> Command {
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &core.to_string()]).arg(program);
    command
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

fn shell(folder: &Path, script: &str) -> Result<String> {
    output(Command::new("sh").args(["-ec", script]).current_dir(folder))
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    let (told, errors) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    ensure!(output.status.success(), "{program} failed:\n{told}{errors}");
    Ok(told.into_owned())
}
