//! Kubernetes clusters of the `digitalocean` provider.

use crate::Restriction::{Bypassed, OpenWhileEmpty};
use crate::TokenLifetime::Fixed;
use crate::{ClusterKind, FirewallKind, Lifetime, Service, TokenSource};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&FIREWALL],
    clusters: &[&CLUSTER],
    tokens: &[TokenSource {
        is_also_managed: true,
        ..TokenSource::new(RESOURCE, &["kube_config.token"], Fixed(TOKEN))
    }],
    ..Service::EMPTY
};

const RESOURCE: &str = "digitalocean_kubernetes_cluster";
const TOKEN: Lifetime = Lifetime::minutes(7 * 24 * 60, "7 days");

static CLUSTER: ClusterKind = ClusterKind {
    name: "DigitalOcean",
    provider: "digitalocean",
    firewall: &FIREWALL,
    domains: &["k8s.ondigitalocean.com"],
    host_attributes: &["endpoint", "kube_config.host"],
    token_source: Some(RESOURCE),
    empty_certificate: Some("DigitalOcean leaves it empty on a cluster that accepts tokens"),
    rotation_changes_ip: false,
    plugins: &[("doctl", &["exec-credential"])],
    grants: &[],
};

static FIREWALL: FirewallKind = FirewallKind {
    id: "digitalocean-kubernetes",
    resources: &[RESOURCE],
    restrictions: &[
        Bypassed("control_plane_firewall.enabled", false),
        OpenWhileEmpty("control_plane_firewall.allowed_addresses"),
    ],
    endpoints: &["endpoint"],
    remedy: "add the runner's IP address to `control_plane_firewall.allowed_addresses`",
    ..FirewallKind::DEFAULT
};
