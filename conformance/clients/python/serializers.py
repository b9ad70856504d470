"""Writes and reads records with confluent-kafka's serializers. serializers_test.go has the protocol."""

import json
import sys
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

Job = dict[str, Any]


def message_class(job: Job) -> type[Any]:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(bytes.fromhex(job["descriptors"])).file:
        pool.AddSerializedFile(file.SerializeToString())
    found: type[Any] = message_factory.GetMessageClass(pool.FindMessageTypeByName(job["message"]))
    return found


def schema_with_reference(client: SchemaRegistryClient, job: Job) -> Schema:
    money = Schema(Path(job["moneyFile"]).read_text(), job["format"])
    client.register_schema(job["moneyName"], money)
    reference = SchemaReference(job["moneyName"], job["moneyName"], 1)
    return Schema(Path(job["file"]).read_text(), job["format"], [reference])


def write(client: SchemaRegistryClient, job: Job, context: SerializationContext) -> str:
    value = json.loads(job["data"])
    serializer: Any
    if job["format"] == "PROTOBUF":
        message = message_class(job)
        serializer, value = ProtobufSerializer(message, client), json_format.ParseDict(value, message())
    elif job["format"] == "AVRO":
        serializer = AvroSerializer(client, schema_with_reference(client, job))
    else:
        serializer = JSONSerializer(schema_with_reference(client, job), client)
    return bytes(serializer(value, context)).hex()


def read(client: SchemaRegistryClient, job: Job, context: SerializationContext) -> str:
    payload = bytes.fromhex(job["data"])
    if job["format"] == "PROTOBUF":
        message: Any = ProtobufDeserializer(message_class(job), schema_registry_client=client)(payload, context)
        return str(json_format.MessageToJson(message))
    if job["format"] == "AVRO":
        return json.dumps(AvroDeserializer(client)(payload, context))
    return json.dumps(JSONDeserializer(None, schema_registry_client=client)(payload, context))


def main() -> None:
    for line in sys.stdin:
        job = json.loads(line)
        do = write if job["do"] == "write" else read
        try:
            # A new client has nothing in its cache, and must ask the registry.
            with SchemaRegistryClient({"url": job["registry"]}) as client:
                answer = do(client, job, SerializationContext(job["topic"], MessageField.VALUE))
        except Exception as error:  # noqa: BLE001 - the test reports it
            answer = f"error: {error!r}"
        print(answer, end="\0", flush=True)


if __name__ == "__main__":
    main()
