//! Judge an Animus plugin.

use std::process::ExitCode;

use interop_animus::{PluginCheck, check_plugin};

const EXAMPLES: &str = "\
Examples:
  acp-run check plugin -- ./my-provider
  acp-run check plugin --scenarios scenarios/ -- ./my-provider
  acp-run check plugin --kind trigger --stimulus 'touch \"$ANIMUS_PLUGIN_DIR/new\"' -- ./my-trigger";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("schema", |flag| flag.hide(true)))]
#[command(mut_arg("protocol", |flag| flag.hide(true)))]
pub struct Args {
    #[command(flatten)]
    plugin: PluginCheck,
    #[command(flatten)]
    common: super::Common,
}

pub fn run(Args { plugin, common }: Args) -> anyhow::Result<ExitCode> {
    crate::commands::needs_unix("`check plugin`")?;
    common.outputs.check_against(&plugin.files())?;
    common.conclude(async |options| Ok(vec![check_plugin(&plugin, options).await?]))
}
