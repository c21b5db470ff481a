//! The stored form of tables and models: CBOR with named fields, and arrays as little-endian bytes.

use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Error, Result};

#[cfg(target_endian = "big")]
compile_error!("arrays are stored as they lie in memory, which must be little-endian");

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).map_err(Error::internal)?;
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    ciborium::from_reader(bytes).map_err(Error::internal)
}

/// `#[serde(with)]` for a vector of plain numbers.
pub mod array {
    use bytemuck::Pod;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(values: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::cast_slice(values))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
        Ok(bytemuck::pod_collect_to_vec(&serde_bytes::ByteBuf::deserialize(from)?))
    }
}

/// `#[serde(with)]` for a matrix, row after row.
pub mod matrix {
    use ndarray::Array2;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    #[derive(Serialize, Deserialize)]
    struct Stored {
        shape: (usize, usize),
        #[serde(with = "super::array")]
        values: Vec<f64>,
    }

    pub fn serialize<S: Serializer>(matrix: &Array2<f64>, to: S) -> Result<S::Ok, S::Error> {
        Stored { shape: matrix.dim(), values: matrix.iter().copied().collect() }.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Array2<f64>, D::Error> {
        let Stored { shape, values } = Stored::deserialize(from)?;
        Array2::from_shape_vec(shape, values).map_err(de::Error::custom)
    }
}
