//! Which database a URI names, so that a table can notice when it is pointed at another.

use std::path::Path;

use url::Url;

use crate::config::Database;

const HOST_KEYS: [&str; 5] = ["host", "hostaddr", "server", "account", "service"];
const NAME_KEYS: [&str; 3] = ["dbname", "database", "initial catalog"];

/// A hash of its host and its name, since a URI is a secret. The user, the password and the port may change.
///
/// A file in the config's folder, `home`, is the same wherever that folder is moved.
pub fn of(database: &Database, home: &Path) -> String {
    let (host, mut name) = host_and_name(&database.uri, database.driver.to_lowercase().contains("postgres"));
    if let Ok(home) = std::path::absolute(home.join("."))
        && let Ok(inside) = Path::new(&name).strip_prefix(home)
    {
        name = inside.display().to_string();
    }
    blake3::hash(format!("{}/{name}", host.to_lowercase()).as_bytes()).to_hex()[..32].to_owned()
}

fn host_and_name(uri: &str, is_postgres: bool) -> (String, String) {
    let mut host = String::new();
    let mut name = String::new();
    let mut pairs = Vec::new();
    if let Some((_, rest)) = uri.split_once("://").filter(|(scheme, _)| *scheme != "file") {
        // Drivers take URLs that the standard does not, such as one with several hosts.
        let (place, query) = rest.rsplit_once('@').map_or(rest, |(_, place)| place).split_once('?').unzip();
        let place = place.unwrap_or_else(|| rest.rsplit('@').next().unwrap_or_default());
        let (hosts, path) = place.split_once('/').unwrap_or((place, ""));
        host = hosts.split(',').map(without_port).collect::<Vec<_>>().join(",");
        name = path.trim_end_matches('/').to_owned();
        pairs.extend(url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned());
    } else if uri.contains('=') && !uri.starts_with("file:") {
        let separator = if uri.contains(';') { ';' } else { ' ' };
        for (key, value) in uri.split(separator).filter_map(|pair| pair.split_once('=')) {
            pairs.push((key.trim().to_owned(), value.trim().trim_matches('\'').to_owned()));
        }
    } else {
        // It is a file, or has the credentials before an `@`.
        let path = Url::parse(uri).ok().filter(|url| url.scheme() == "file" && uri.starts_with("file:/"));
        let rest = path.as_ref().map_or_else(|| uri.trim_start_matches("file:"), Url::path);
        name = rest.rsplit('@').next().and_then(|place| place.split('?').next()).unwrap_or_default().to_owned();
        name = name.trim_start_matches("./").to_owned();
    }
    for (key, value) in pairs {
        if HOST_KEYS.contains(&key.to_lowercase().as_str()) {
            host = value;
        } else if NAME_KEYS.contains(&key.to_lowercase().as_str()) {
            name = value;
        }
    }
    if is_postgres {
        // PostgreSQL's client takes from the environment what the URI leaves out.
        for (part, variable) in [(&mut host, "PGHOST"), (&mut name, "PGDATABASE")] {
            if part.is_empty() {
                *part = std::env::var(variable).unwrap_or_default();
            }
        }
    }
    (host, name)
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}

#[cfg(test)]
mod tests {
    use super::host_and_name;

    #[test]
    fn each_spelling_gives_the_host_and_the_name_and_nothing_else() {
        let spellings = [
            "postgresql://reader:p%40ss@db.example:5432/crm?sslmode=require",
            "postgres://other:a?b@db.example/crm",
            "postgresql:///?host=db.example&dbname=crm",
            "host=db.example port=6432 dbname='crm' password=x",
            "Server=db.example;Database=crm;Pwd=x y",
        ];
        for uri in spellings {
            assert_eq!(host_and_name(uri, false), ("db.example".into(), "crm".into()), "{uri}");
        }
        for uri in ["erp.db", "./erp.db", "file:erp.db?mode=ro"] {
            assert_eq!(host_and_name(uri, false), (String::new(), "erp.db".into()), "{uri}");
        }
    }
}
