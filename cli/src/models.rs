//! `pocketmt models`

use std::io::{self, Write};

use anyhow::Result;
use indicatif::DecimalBytes;
use pocketmt_converter::fetch::{Offer, Sources};

pub fn run() -> Result<()> {
    let (sources, mut out) = (Sources::from_env()?, io::stdout());
    let cached = sources.cached_models();
    writeln!(out, "Cached:{}", if cached.is_empty() { " none" } else { "" })?;
    for model in cached {
        let size = DecimalBytes(model.bytes()).to_string();
        writeln!(out, "  {:<34}{size:>10}  {}", model.name, model.folder.display())?;
    }
    match sources.offered_models() {
        Err(error) => tell!("warning: cannot list what is on offer: {error:#}"),
        Ok(offers) => {
            writeln!(out, "From Mozilla, with `pocketmt translate --from LANG --to LANG`:")?;
            for Offer { from, to, architecture, bytes } in offers {
                let size = bytes.map(|bytes| DecimalBytes(bytes).to_string()).unwrap_or_default();
                writeln!(out, "  {:<20}{architecture:<14}{size:>10}", format!("{from} to {to}"))?;
            }
        }
    }
    Ok(())
}
