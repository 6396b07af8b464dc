//! From a path or a URL to bytes, and from bytes to text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use ureq::tls::TlsConfig;

use super::parquet;
use crate::error::{fail, suggestion};
use crate::hardware;
use crate::notice::Progress;
use crate::{Error, Result};

/// The limit on a file, and on what it unpacks to.
const MOST_BYTES: u64 = 2 << 30;

fn as_url(source: &Path) -> Option<ureq::http::Uri> {
    let url: ureq::http::Uri = source.to_str()?.replace(' ', "%20").parse().ok()?;
    matches!(url.scheme_str(), Some("http" | "https")).then_some(url)
}

/// The source as errors name it. Notebooks keep errors, so a URL loses its password and query, which may hold a key.
pub(super) fn name(source: &Path) -> String {
    match as_url(source) {
        Some(url) => format!("{}{}", url.host().unwrap_or_default(), url.path()),
        None => source.display().to_string(),
    }
}

pub(super) fn load(source: &Path, timeout: Duration) -> Result<Vec<u8>> {
    let bytes = match as_url(source) {
        Some(url) => download(url, timeout)?,
        None => read_file(source)?,
    };
    let [0x1F, 0x8B, .., a, b, c, d] = bytes[..] else { return Ok(bytes) };
    // The last four bytes hold the unpacked size, unless the file was cut short. Deflate packs 1,032 to 1 at most.
    let stated = u64::from(u32::from_le_bytes([a, b, c, d]));
    let stated = if stated / 1032 <= bytes.len() as u64 { stated } else { 0 };
    check_unpacked(stated).map_err(|error| Error::new(format!("{error} Or else it was cut short.")))?;
    read_all(flate2::bufread::MultiGzDecoder::new(&bytes[..]), stated, "Unpacking")
}

pub(super) fn check_unpacked(bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        fail!("Its content is larger than the limit of {} GiB. Save a part of it.", MOST_BYTES >> 30);
    }
    Ok(())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    match std::fs::metadata(path) {
        Ok(about) if about.is_dir() => fail!("It is a folder. Name a file in it."),
        Ok(about) if about.is_file() => read_whole(path),
        Ok(_) => read_all(File::open(path)?, 0, "Reading"),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let folder = path.parent().unwrap_or(&path);
            let Ok(entries) = std::fs::read_dir(folder) else { fail!("There is no folder `{}`.", folder.display()) };
            let mut files: Vec<_> =
                entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
            files.sort();
            let typed = path.file_name().unwrap_or_default().to_string_lossy();
            let files = files.iter().map(String::as_str).filter(|file| !file.starts_with('.'));
            fail!("There is no such file in `{}`. {}", folder.display(), suggestion(&typed, "files", files))
        }
        Err(error) => Err(error.into()),
    }
}

/// In parallel if it is large, since most of the time goes on fresh memory.
fn read_whole(path: &Path) -> Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    check_unpacked(size)?;
    #[cfg(unix)]
    if size > 16 << 20 {
        use rayon::prelude::*;
        use std::os::unix::fs::FileExt;
        const PART: usize = 8 << 20;
        hardware::expect_large_columns();
        let mut bytes = hardware::zeros(size as usize);
        let parts = bytes.par_chunks_mut(PART).enumerate();
        parts.try_for_each(|(index, part)| file.read_exact_at(part, (index * PART) as u64))?;
        return Ok(bytes);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The file at `source`, if it is Parquet, which is read a part at a time.
pub(super) fn parquet_file(source: &Path) -> Option<File> {
    let mut start = [0; 4];
    let mut file = source.is_file().then(|| File::open(source))?.ok()?;
    (file.read_exact(&mut start).is_ok() && start == *parquet::MAGIC).then_some(file)
}

fn download(url: ureq::http::Uri, timeout: Duration) -> Result<Vec<u8>> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but its successor takes minutes to build")]
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_resolve(Some(timeout))
        .timeout_connect(Some(timeout))
        .timeout_per_read(Some(timeout));
    let response = config.build().new_agent().get(url).call();
    let body = response.map_err(|error| Error::new(format!("The download failed: {error}.")))?.into_body();
    let stated = body.content_length().unwrap_or(0);
    check_unpacked(stated)?;
    read_all(body.into_reader(), stated, "Downloading")
}

fn read_all(mut reader: impl Read, stated_size: u64, doing: &str) -> Result<Vec<u8>> {
    let mut bytes = hardware::with_capacity(stated_size as usize);
    let mut progress = Progress::start();
    let mut buffer = vec![0; 1 << 18];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(bytes),
            Ok(count) => bytes.extend_from_slice(&buffer[..count]),
            Err(error) => fail!("{doing} stalled or broke off after {} bytes: {error}.", bytes.len()),
        }
        check_unpacked(bytes.len() as u64)?;
        progress.step(|| format!("{doing}: {:.1} MB", bytes.len() as f64 / 1e6));
    }
}

pub(super) fn decode<'a>(bytes: &'a [u8], label: Option<&str>) -> Result<Cow<'a, str>> {
    let encoding = match label {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| Error::new(format!("There is no encoding `{label}`. Try \"utf-8\" or \"windows-1252\".")))?,
        None if let (text, false) = encoding_rs::UTF_8.decode_with_bom_removal(bytes) => {
            return checked(text, encoding_rs::UTF_8);
        }
        None => guess_encoding(bytes)?,
    };
    // A byte-order mark outranks the guess.
    match encoding.decode(bytes) {
        (text, _, false) => checked(text, encoding),
        (_, encoding, true) => Err(not_text(encoding)),
    }
}

fn checked<'a>(text: Cow<'a, str>, encoding: &'static Encoding) -> Result<Cow<'a, str>> {
    if text.chars().take(4096).any(|character| character == '\0') { Err(not_text(encoding)) } else { Ok(text) }
}

fn not_text(encoding: &'static Encoding) -> Error {
    Error::new(format!(
        "It is not a workbook, a Parquet file or {} text. If it is text, name its encoding, as in \
         `TableReader::new(…).encoding(\"utf-16le\").read()`.",
        encoding.name()
    ))
}

/// For bytes that are not UTF-8.
fn guess_encoding(bytes: &[u8]) -> Result<&'static Encoding> {
    // Files that were joined end to end may differ, and no one encoding reads both. A letter or two of Chinese or
    // Russian may be UTF-8 by chance, but seldom spell a Western one.
    let is_utf8 = |line: &[u8]| {
        str::from_utf8(line).is_ok_and(|text| {
            !encoding_rs::WINDOWS_1252.encode(text).2 || text.chars().filter(|letter| !letter.is_ascii()).count() > 3
        })
    };
    let accented = (1..).zip(bytes.split(|&byte| byte == b'\n')).filter(|(_, line)| !line.is_ascii());
    let (utf8, mut other): (Vec<_>, Vec<_>) = accented.partition(|(_, line)| is_utf8(line));
    other.retain(|(_, line)| str::from_utf8(line).is_err());
    if let (Some((first, _)), Some((second, _))) = (utf8.first(), other.first())
        && utf8.len() * 20 > other.len()
        && Encoding::for_bom(bytes).is_none_or(|(encoding, _)| encoding == encoding_rs::UTF_8)
    {
        fail!(
            "It mixes encodings: line {first} is UTF-8 and line {second} is not. Save it again in one, or name the one \
             to use, as in `TableReader::new(…).encoding(\"windows-1252\").read()`."
        );
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // chardetng knows prose and not prices, so it takes £ for the Polish Ł unless it is told to expect Western text.
    let is_price = |bytes: &[u8]| {
        matches!(bytes, [b' '..=b'@' | b'\t' | b'\n', 0xA3 | 0xA5, b'0'..=b'9' | b')' | b',' | b';' | b'"' | ..b' '])
    };
    Ok(detector.guess(bytes.windows(3).any(is_price).then_some(b"uk"), Utf8Detection::Allow))
}
