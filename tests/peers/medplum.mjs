// Medplum's FHIR router and in-memory repository over HTTP on loopback. Prints its port.
// It has no rollback, conditional references, CapabilityStatement or authentication.
// POST /$validate is ours: it answers with what the two npm validators find wrong.
import { createServer } from 'node:http';
import { parse } from 'node:querystring';
import { text } from 'node:stream/consumers';
import * as core from '@medplum/core';
import { readJson } from '@medplum/definitions';
import { FhirRouter, MemoryRepository } from '@medplum/fhir-router';
import fhir from 'fhir';

core.indexStructureDefinitionBundle(readJson('fhir/r4/profiles-types.json'));
core.indexStructureDefinitionBundle(readJson('fhir/r4/profiles-resources.json'));
core.indexSearchParameterBundle(readJson('fhir/r4/search-parameters.json'));

const router = new FhirRouter();
const repository = new MemoryRepository();
const validator = new fhir.Fhir();

function faults(resource) {
  const found = validator
    .validate(resource, { errorOnUnexpected: true })
    .messages.filter(({ severity }) => ['error', 'fatal'].includes(severity))
    .map(({ location, message }) => `fhir: ${location}: ${message}`);
  try {
    core.validateResource(resource);
  } catch (error) {
    found.push(`@medplum/core: ${core.normalizeErrorString(error)}`);
  }
  return found;
}

async function answer(request) {
  const { method, url, headers } = request;
  const raw = await text(request);
  const isForm = headers['content-type']?.startsWith('application/x-www-form-urlencoded');
  const body = isForm ? parse(raw) : raw && JSON.parse(raw);
  if (url === '/$validate') return [200, faults(body)];
  if (url === '/$clear') return [200, repository.clear() ?? {}];
  if (body && !isForm) core.validateResource(body);
  const [outcome, resource] = await router.handleRequest(
    { method, url, headers, body, pathname: '', params: {}, query: {}, config: { transactions: true } },
    repository
  );
  return [core.getStatus(outcome), resource ?? outcome];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => {
    const outcome = core.normalizeOperationOutcome(error);
    return [core.getStatus(outcome), outcome];
  });
  response.writeHead(status, { 'content-type': 'application/fhir+json' }).end(JSON.stringify(body));
});
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
process.stdin.on('end', () => process.exit()).resume();
