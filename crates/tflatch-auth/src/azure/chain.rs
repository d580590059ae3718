//! The order in which the provider and the backend try their methods.

use super::certificate::Archive;
use super::fields::Fields;
use super::{Credential, Method, cloud};
use crate::chain::Chain;
use crate::{Block, Machine, Result, Selection, Setting, Source};

/// Tasks in Azure Pipelines set this, and only OpenTofu's backend reads it.
const TASK_CONNECTION: &str = "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID";

/// The program whose order applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// The `azurerm` provider, and Terraform's backend.
    Provider,
    /// OpenTofu's backend.
    OpenTofuBackend,
}

/// Selects the first method whose inputs are complete.
pub fn select(block: &Block, reader: Reader, machine: &Machine) -> Selection<Credential> {
    try_select(Fields { block, machine }, reader).unwrap_or_else(Selection::failed)
}

fn try_select(fields: Fields, reader: Reader) -> Result<Selection<Credential>> {
    let (tenant, client) = (fields.agreed("tenant_id")?, fields.agreed("client_id")?);
    let mut selector = Selector {
        fields,
        reader,
        chain: Chain::new(),
        has_application: tenant.is_some() && client.is_some(),
    };
    selector.offer_methods()?;
    if fields
        .get("use_cli")
        .is_none_or(|flag| flag.flag() != Some(false))
    {
        selector
            .chain
            .fall_back(Source::AzureCli, "the Azure CLI", || Ok(Method::Cli));
    }
    selector.add_warnings();
    let nothing = "no Azure credential: no method has all its inputs, and use_cli is off";
    let subscription = fields.get("subscription_id");
    Ok(selector.chain.finish(nothing).map(|method| Credential {
        method,
        tenant,
        client,
        subscription,
        cloud: cloud::Choice::of(fields),
    }))
}

struct Selector<'a> {
    fields: Fields<'a>,
    reader: Reader,
    chain: Chain<Method>,
    has_application: bool,
}

impl Selector<'_> {
    fn offer_methods(&mut self) -> Result<()> {
        let fields = self.fields;
        if let Some(archive) = Archive::of(fields) {
            let setting = archive.setting().clone();
            self.offer(
                Source::ClientCertificate,
                &setting,
                Method::Certificate(archive),
            );
        }
        if let Some(secret) = fields.agreed("client_secret")? {
            self.offer(
                Source::ClientSecret,
                &secret.clone(),
                Method::Secret(secret),
            );
        }
        let connection = self.service_connection();
        let asks_pipelines_first = self.reader == Reader::OpenTofuBackend && connection.is_some();
        let given =
            (fields.agreed("oidc_token")?).map(|token| (token.clone(), Method::Assertion(token)));
        let request = fields
            .get("oidc_request_url")
            .zip(fields.get("oidc_request_token"));
        let issued = request.map(|(url, token)| {
            (
                token.clone(),
                Method::Issued {
                    url,
                    token,
                    connection,
                },
            )
        });
        let order = if asks_pipelines_first {
            [issued, given]
        } else {
            [given, issued]
        };
        for (token, method) in order.into_iter().flatten() {
            self.offer(Source::Oidc, &token, method);
        }
        if let Some(switch) = fields.get("use_msi").filter(Setting::is_true) {
            let method = Method::ManagedIdentity {
                endpoint: fields.get("msi_endpoint"),
                api_version: fields.get("msi_api_version"),
            };
            let why = "no certificate, secret or OIDC token is complete";
            (self.chain).offer(Source::ManagedIdentity, &switch.origin, why, || Ok(method));
        }
        Ok(())
    }

    /// The Azure Pipelines service connection. OpenTofu names its argument differently.
    fn service_connection(&self) -> Option<Setting> {
        let fields = self.fields;
        let usual = fields.get("ado_pipeline_service_connection_id");
        match self.reader {
            Reader::Provider => usual,
            Reader::OpenTofuBackend => (fields.block.get("ado_service_connection_id"))
                .or(usual)
                .or_else(|| fields.machine.var(TASK_CONNECTION)),
        }
    }

    fn uses_oidc(&self) -> bool {
        self.fields.is_on("use_oidc") || self.fields.is_on("use_aks_workload_identity")
    }

    /// Offers a method that authenticates as an application.
    fn offer(&mut self, source: Source, setting: &Setting, method: Method) {
        if source == Source::Oidc && !self.uses_oidc() {
            self.chain
                .choice
                .ignore(source, &setting.origin, "use_oidc is off");
        } else if self.has_application {
            self.chain.choice.warn_if_undetermined(setting);
            let why = "it is the first complete one of certificate, secret, OIDC, managed identity and CLI";
            self.chain
                .offer(source, &setting.origin, why, || Ok(method));
        } else {
            self.chain.choice.ignore(
                source,
                &setting.origin,
                "it counts only with both a tenant_id and a client_id",
            );
        }
    }

    fn add_warnings(&mut self) {
        let (fields, uses_oidc) = (self.fields, self.uses_oidc());
        let lacks_connection = uses_oidc && self.service_connection().is_none();
        let choice = &mut self.chain.choice;
        if lacks_connection {
            let why =
                "only OpenTofu's backend reads it; set ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID";
            choice.ignore_vars(fields.machine, Source::Oidc, &[TASK_CONNECTION], why);
        }
        if let Some(winner) = choice.winner.clone()
            && matches!(
                winner.source,
                Source::ClientCertificate | Source::ClientSecret
            )
            && (uses_oidc || fields.is_on("use_msi"))
        {
            let wanted = if uses_oidc {
                "OIDC"
            } else {
                "managed identity"
            };
            choice.warn(
                "leftover-secret",
                format!(
                    "{wanted} is turned on, but {} is set and wins",
                    winner.origin
                ),
            );
        }
        for (name, source) in [
            ("client_certificate", Source::ClientCertificate),
            ("client_secret", Source::ClientSecret),
            ("oidc_token", Source::Oidc),
        ] {
            if let Some(variable) = fields.hidden_variable(name) {
                choice.ignore(
                    source,
                    &variable.origin,
                    format!("the {name} argument replaces it"),
                );
            }
        }
        for flag in [
            "use_oidc",
            "use_msi",
            "use_cli",
            "use_aks_workload_identity",
        ]
        .into_iter()
        .filter_map(|name| fields.get(name))
        {
            choice.warn_if_undetermined(&flag);
        }
        choice.ignore_vars(
            fields.machine,
            Source::ClientSecret,
            &["AZURE_CLIENT_SECRET"],
            "Terraform reads ARM_CLIENT_SECRET",
        );
        if !fields.is_on("use_aks_workload_identity") {
            choice.ignore_vars(
                fields.machine,
                Source::Oidc,
                &["AZURE_FEDERATED_TOKEN_FILE"],
                "use_aks_workload_identity is off",
            );
        }
    }
}
