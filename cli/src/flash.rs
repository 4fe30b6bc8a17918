//! `pocketmt flash`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pocketmt_deploy::{Flashed, Route, flash};

use crate::image::Contents;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    contents: Contents,
    /// The folder of the board's UF2 drive [default: found among the mounted drives]
    #[arg(long, value_name = "FOLDER", conflicts_with = "probe")]
    drive: Option<PathBuf>,
    /// Use a debug probe, through probe-rs, even if the board has a UF2 drive
    #[arg(long, value_name = "CHIP")]
    probe: Option<Option<String>>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let route = match (&arguments.drive, &arguments.probe) {
        (Some(drive), _) => Route::Drive(drive),
        (None, Some(chip)) => Route::Probe(chip.as_deref()),
        (None, None) => Route::Usual,
    };
    arguments.contents.with_image(|image| {
        let outcome = match flash(image, route)? {
            Flashed::Verified => "written and verified",
            Flashed::Accepted => "written; the board has restarted and checks the model itself",
            Flashed::Copied => {
                "warning: copied, but the drive is still there; plug the board in again"
            }
        };
        tell!("{outcome}\nopen its serial port at 115200 baud, and type a line");
        Ok(())
    })
}
