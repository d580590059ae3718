//! What a scenario is handed.

use std::collections::BTreeSet;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::clouds::firewalls::{self, Firewall, FirewallKind, Firewalls};
use crate::clouds::tokens::Tokens;
use crate::clouds::{azure, webhook};
use crate::net::front::{Front, PROXY_HOST, PROXY_PORT};
use crate::programs::node::Node;
use crate::programs::postgres::Postgres;
use crate::programs::{METADATA_HOST, api_server, moto};
use crate::support::{self, copy_tree};
use crate::{
    Aws, Azure, Cluster, Exchange, Google, Machine, Request, Response, Runner, Vault, secrets,
};

/// A copy of the scenario's folder, empty clouds and empty clusters.
pub struct Lab {
    front: Arc<Front>,
    tokens: Arc<Tokens>,
    aws: Arc<Aws>,
    azure: Arc<Azure>,
    google: Arc<Google>,
    firewalls: OnceLock<Arc<Firewalls>>,
    vault: OnceLock<Vault>,
    postgres: OnceLock<Postgres>,
    full: bool,
}

impl Lab {
    pub(crate) fn new(folder: &Path, front: Arc<Front>, full: bool) -> Self {
        front.clear();
        api_server::reset();
        moto::reset();
        let tokens = Arc::<Tokens>::default();
        let lab = Self {
            front,
            aws: Arc::default(),
            azure: Arc::new(Azure::new(Arc::clone(&tokens))),
            google: Arc::new(Google::new(Arc::clone(&tokens))),
            tokens,
            firewalls: OnceLock::new(),
            vault: OnceLock::new(),
            postgres: OnceLock::new(),
            full,
        };
        // A process that the last scenario left may still be writing there.
        support::wait_until("the last scenario's files are gone", || {
            let _ = fs::remove_dir_all(support::path("scenario"));
            !support::path("scenario").exists()
        });
        fs::create_dir_all(lab.home()).expect("the lab's folder is writable");
        copy_tree(folder, &lab.path("")).expect("the scenario's folder is readable");
        lab.serve_clouds();
        lab
    }

    fn serve_clouds(&self) {
        let (aws, tokens) = (Arc::clone(&self.aws), Arc::clone(&self.tokens));
        self.serve(webhook::HOST, move |request| {
            webhook::review(request, &tokens, &aws)
        });
        let aws = Arc::clone(&self.aws);
        self.serve("*.amazonaws.com", move |request| aws.answer(request));
        let google = Arc::clone(&self.google);
        self.serve("*.googleapis.com", move |request| google.answer(request));
        for hosts in azure::HOSTS {
            let azure = Arc::clone(&self.azure);
            self.serve(hosts, move |request| azure.answer(request));
        }
        self.serve(METADATA_HOST, |_| Response::empty(404));
    }

    /// A machine with no credentials, which runs Terraform in the scenario's folder.
    pub fn runner(&self) -> Runner<'_> {
        Runner::new(self)
    }

    /// Another machine, which servers see at `address`. Several may be behind one address.
    pub fn machine(&self, name: &str, address: Ipv4Addr) -> Machine<'_> {
        Machine::start(self, name, address)
    }

    /// Whether `--full` asks generated tests for their whole size.
    pub fn is_full(&self) -> bool {
        self.full
    }

    /// A path in the working copy of the scenario's folder. An absolute path stays as it is.
    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        support::path("scenario/work").join(file)
    }

    /// The `HOME` of every command, which starts empty.
    pub fn home(&self) -> PathBuf {
        support::path("scenario/home")
    }

    /// Reads a file.
    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        let file = self.path(file);
        match fs::read_to_string(&file) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", file.display()),
        }
    }

    /// Writes a file and the folders above it, and returns its absolute path.
    pub fn write(&self, file: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> String {
        let file = self.path(file);
        support::write(&file, contents);
        file.display().to_string()
    }

    /// Changes one thing: `old` must be in the file exactly once.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert_eq!(
            text.matches(old).count(),
            1,
            "times that {old:?} is in {file}:\n{text}"
        );
        self.write(file, text.replace(old, new));
    }

    /// The cluster that configurations manage. It plays EKS, GKE and AKS.
    pub fn cluster(&self) -> Cluster<'_> {
        Cluster {
            server: api_server::target(),
            tokens: &self.tokens,
        }
    }

    /// The cluster that runs the pod of [`Runner::in_pod`].
    pub fn pod_cluster(&self) -> Cluster<'_> {
        Cluster {
            server: api_server::of_the_pod(),
            tokens: &self.tokens,
        }
    }

    /// A third cluster, with a real node on which pods run. It needs root.
    pub fn node(&self) -> Node<'_> {
        Node::new(&self.front, &self.tokens)
    }

    /// The stand-in for AWS.
    pub fn aws(&self) -> &Arc<Aws> {
        &self.aws
    }

    /// The stand-in for Azure.
    pub fn azure(&self) -> &Arc<Azure> {
        &self.azure
    }

    /// The stand-in for Google.
    pub fn google(&self) -> &Arc<Google> {
        &self.google
    }

    /// A firewall that admits these ranges, behind its cloud's API. Its name must be unique.
    pub fn firewall(&self, kind: FirewallKind, name: &str, ranges: &[&str]) -> Arc<Firewall> {
        let firewalls = self.firewalls.get_or_init(|| {
            let all = Arc::new(Firewalls::new(
                self.aws.clone(),
                self.azure.clone(),
                self.google.clone(),
            ));
            for hosts in firewalls::HOSTS {
                let all = all.clone();
                self.serve(hosts, move |request| all.answer(request));
            }
            all
        });
        firewalls.add(kind, name, ranges)
    }

    /// A real Vault.
    pub fn vault(&self) -> &Vault {
        self.vault.get_or_init(|| Vault::start(&self.front))
    }

    /// A real PostgreSQL.
    pub fn postgres(&self) -> &Postgres {
        self.postgres.get_or_init(Postgres::new)
    }

    /// The URL of a proxy that answers everything with `status`.
    pub fn refusing_proxy(&self, status: u16) -> String {
        self.serve(PROXY_HOST, move |_| Response::empty(status));
        format!("http://{PROXY_HOST}:{PROXY_PORT}")
    }

    /// Serves a host name, or `*.example.test`, on ports 80 and 443, with a certificate that
    /// commands trust. A handler may return `None` to leave a request to the lab's own stand-in.
    pub fn serve<R: Into<Option<Response>>>(
        &self,
        hosts: &str,
        handler: impl Fn(&Request) -> R + Send + Sync + 'static,
    ) {
        self.front.route(hosts, handler);
    }

    /// The requests to those hosts since this was last asked, oldest first.
    pub fn requests(&self, hosts: &str) -> Vec<Exchange> {
        self.front.take_exchanges(hosts)
    }

    /// How tflatch's calls so far, and their replies, depart from the vendors' API models. Any that
    /// a scenario does not take fail it when it ends.
    pub fn take_api_violations(&self) -> BTreeSet<String> {
        self.front.take_api_violations()
    }

    /// Lets the life of every token so far run out: EKS's, Google's, Entra's and
    /// [`Cluster::token`]'s. It waits up to ten seconds for the API servers to forget them.
    pub fn expire_tokens(&self) {
        self.tokens.expire_all();
    }

    /// A new secret that starts with `prefix`, and counts among [`Self::secrets`].
    pub fn secret(&self, prefix: &str) -> String {
        secrets::mint(prefix, 32)
    }

    /// Counts a value among [`Self::secrets`], and hands it back.
    pub fn keep_secret(&self, secret: impl Into<String>) -> String {
        secrets::keep(secret)
    }

    /// Every secret that the lab has made or been shown so far. Private keys are whole PEM texts.
    pub fn secrets(&self) -> Vec<String> {
        secrets::all()
    }
}
