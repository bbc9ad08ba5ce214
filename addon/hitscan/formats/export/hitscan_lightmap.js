// Loads a level that Hitscan exported as glTF into three.js, with its baked light.
// Every export writes this file again, so do not edit it.
//
//   const level = await loadLevel('export/room_lightmap.json');
//   scene.add(level.root);
//   level.lightByProbes(player);  // once, for each thing of your own that moves
//
// Add no ambient light, environment map or baked lamp: the lightmap and the probes hold them.

import * as THREE from 'three';
import { EXRLoader } from 'three/addons/loaders/EXRLoader.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import { clone } from 'three/addons/utils/SkeletonUtils.js';

/** Returns { root, lamps, probeAt(position), lightByProbes(object) } for a lightmap's JSON file. */
export async function loadLevel(url, manager = THREE.DefaultLoadingManager) {
  const data = await new THREE.FileLoader(manager).setResponseType('json').loadAsync(url);
  const folder = THREE.LoaderUtils.extractUrlBase(url);
  const loadAll = async (loader, names) => new Map(await Promise.all(
    [...new Set(names)].map(async name => [name, await loader.loadAsync(folder + encodeURIComponent(name))])));
  const [files, images] = await Promise.all([
    loadAll(new GLTFLoader(manager), data.placements.map(each => each.file)),
    loadAll(new EXRLoader(manager), data.atlases.map(each => each.image)),
  ]);
  const atlases = data.atlases.map(each => cutOut(images.get(each.image).image, each));
  const rectangles = new Map(data.objects.map(each => [`${each.placement}/${each.node}`, each]));
  const probes = new ProbeLattice(data.probes);
  const root = new THREE.Group();
  const probeAt = (position, target) => probes.sample(root.worldToLocal(position.clone()), target);
  const lightByProbes = object => meshesIn(object).forEach(mesh => applyProbes(mesh, probeAt));
  for (const placement of data.placements) {
    const copy = clone(files.get(placement.file).scene);  // it shares the geometry
    copy.name = placement.name;
    copy.applyMatrix4(new THREE.Matrix4().fromArray(placement.matrix));
    for (const mesh of meshesIn(copy)) {
      const node = mesh.userData.name ?? mesh.parent.userData.name;  // a mesh for each material
      const entry = rectangles.get(`${placement.name}/${node}`);
      if (entry) applyLightmap(mesh, atlases[entry.atlas], entry.scale_offset);
      else lightByProbes(mesh);
      mesh.castShadow = mesh.receiveShadow = true;
    }
    groupLevelsOfDetail(copy);
    root.add(copy);
  }
  const bounds = new THREE.Box3().setFromObject(root).getBoundingSphere(new THREE.Sphere());
  const lamps = data.lamps.map(each => makeLamp(each, bounds));
  lamps.forEach(each => root.add(each));
  return { root, lamps, probeAt, lightByProbes };
}

function meshesIn(object) {
  return object.getObjectsByProperty('isMesh', true);
}

// Gives a mesh its own copy of each of its materials, and calls `change` on that.
function changeMaterials(mesh, change) {
  const copies = [mesh.material].flat().map(each => each.clone());
  copies.forEach(change);
  mesh.material = Array.isArray(mesh.material) ? copies : copies[0];
}

// Returns one atlas of an EXR image. Its rows come bottom first, and are turned to glTF's order.
function cutOut(image, { width, height, top }) {
  const texels = new Uint16Array(4 * width * height);
  for (let row = 0; row < height; row++) {
    const start = 4 * image.width * (image.height - 1 - top - row);
    texels.set(image.data.subarray(start, start + 4 * width), 4 * width * row);
  }
  const atlas = new THREE.DataTexture(texels, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
  atlas.minFilter = atlas.magFilter = THREE.LinearFilter;
  atlas.channel = 1;
  return atlas;
}

function applyLightmap(mesh, atlas, [su, sv, ou, ov]) {
  const rectangle = atlas.clone();  // it shares the texels, on the GPU too
  rectangle.repeat.set(su, sv);
  rectangle.offset.set(ou, ov);
  changeMaterials(mesh, material => {
    material.lightMap = rectangle;
    material.lightMapIntensity = Math.PI;  // three.js takes irradiance
  });
}

// A LightProbe would light the whole scene, so each mesh gets harmonics of its own.
function applyProbes(mesh, probeAt) {
  const harmonics = new THREE.SphericalHarmonics3(), centre = new THREE.Vector3();
  const uniform = { value: harmonics.coefficients };
  changeMaterials(mesh, material => {
    material.onBeforeCompile = shader => {
      shader.uniforms.bakedProbe = uniform;
      shader.fragmentShader = 'uniform vec3 bakedProbe[9];\n' + shader.fragmentShader.replace(
        '#include <lights_fragment_maps>',
        '$&\nirradiance += max(getLightProbeIrradiance(bakedProbe, geometryNormal), 0.0);');
    };
  });
  if (!mesh.geometry.boundingSphere) mesh.geometry.computeBoundingSphere();
  mesh.onBeforeRender = () => {
    probeAt(centre.copy(mesh.geometry.boundingSphere.center).applyMatrix4(mesh.matrixWorld), harmonics);
  };
}

class ProbeLattice {
  constructor({ matrix, counts, sh }) {
    const values = new Float32Array(Uint8Array.from(atob(sh), each => each.charCodeAt(0)).buffer);
    Object.assign(this, { values, counts, toLattice: new THREE.Matrix4().fromArray(matrix).invert() });
    this.corner = new THREE.SphericalHarmonics3();
  }

  // Interpolates the eight probes around a point, which it overwrites.
  sample(point, target = new THREE.SphericalHarmonics3()) {
    const place = point.applyMatrix4(this.toLattice).toArray();
    target.zero();
    for (let corner = 0; corner < 8; corner++) {
      let index = 0, weight = 1;
      this.counts.forEach((count, axis) => {
        const at = THREE.MathUtils.clamp(place[axis], 0, count - 1), isUpper = (corner >> axis) & 1;
        index = index * count + Math.min(Math.floor(at) + isUpper, count - 1);
        weight *= isUpper ? at % 1 : 1 - at % 1;
      });
      target.addScaledSH(this.corner.fromArray(this.values, 27 * index), weight);
    }
    return target;
  }
}

function groupLevelsOfDetail(copy) {
  const sets = new Map(), members = [];
  const distanceOf = node => node.userData.hitscan_godot?.set?.visibility_range_begin;
  copy.traverse(node => distanceOf(node) !== undefined && members.push(node));
  for (const node of members) {
    const { parent } = node;
    if (!sets.has(parent)) parent.add(sets.set(parent, new THREE.LOD()).get(parent));
    const set = sets.get(parent), distance = distanceOf(node);
    const level = () => set.levels.find(each => each.distance === distance);
    if (!level()) set.addLevel(new THREE.Group(), distance);
    level().object.add(node);
  }
}

// Returns the light for a lamp that gave the lightmap only its bounce.
function makeLamp({ name, kind, matrix, color, intensity, range, angle, blend, casts_shadows }, bounds) {
  const colour = new THREE.Color().fromArray(color);
  const lamp = kind === 'sun' ? new THREE.DirectionalLight(colour, intensity)
    : kind === 'point' ? new THREE.PointLight(colour, intensity, range)
    : new THREE.SpotLight(colour, intensity, range, angle, blend);
  Object.assign(lamp, { name, castShadow: casts_shadows });
  new THREE.Matrix4().fromArray(matrix).decompose(lamp.position, lamp.quaternion, lamp.scale);
  if (lamp.target) lamp.add(lamp.target.translateZ(-1));
  lamp.shadow.normalBias = 0.03;
  lamp.shadow.camera.near = 0.05;
  if (kind === 'sun') {
    const { center, radius } = bounds;
    lamp.position.copy(center);
    lamp.translateZ(radius);
    lamp.shadow.mapSize.set(2048, 2048);
    Object.assign(lamp.shadow.camera, { left: -radius, right: radius, bottom: -radius, top: radius, far: 2 * radius });
  }
  return lamp;
}
