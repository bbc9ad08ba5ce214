// Turns the colliders and bodies in an FBX file from Hitscan into components, as Unity imports it.
// Keep one copy in the project, in any folder named Editor.

using System.Collections.Generic;
using UnityEditor;
using UnityEngine;
#if UNITY_6000_0_OR_NEWER
using SurfaceMaterial = UnityEngine.PhysicsMaterial;
#else
using SurfaceMaterial = UnityEngine.PhysicMaterial;
#endif
using Properties = System.Collections.Generic.Dictionary<string, object>;

namespace Hitscan
{
    public class HitscanColliders : AssetPostprocessor
    {
        readonly Dictionary<GameObject, Properties> marked = new Dictionary<GameObject, Properties>();
        readonly Dictionary<GameObject, Properties> moving = new Dictionary<GameObject, Properties>();
        readonly Dictionary<string, SurfaceMaterial> materials = new Dictionary<string, SurfaceMaterial>();

        public override uint GetVersion()
        {
            return 2;
        }

        // The hierarchy is not whole yet when this is called, so it only takes notes.
        void OnPostprocessGameObjectWithUserProperties(GameObject node, string[] names, object[] values)
        {
            var properties = new Properties();
            for (int index = 0; index < names.Length; index++)
                properties[names[index]] = values[index];
            if (properties.ContainsKey("hitscan_shape"))
                marked[node] = properties;
            if (properties.ContainsKey("hitscan_motion"))
                moving[node] = properties;
        }

        void OnPostprocessModel(GameObject root)
        {
            foreach (MeshFilter filter in root.GetComponentsInChildren<MeshFilter>(true))
            {
                GameObject node = filter.gameObject;
                Properties properties;
                if (!marked.TryGetValue(node, out properties))
                    continue;
                Collider collider = AddCollider(node, (string)properties["hitscan_shape"], filter.sharedMesh);
                collider.isTrigger = System.Convert.ToBoolean(properties["hitscan_trigger"]);
                collider.sharedMaterial = MaterialFor(properties);
                Object.DestroyImmediate(node.GetComponent<MeshRenderer>());
                Object.DestroyImmediate(filter);
            }
            // A file's only top node may have been merged into the model's root by now.
            foreach (KeyValuePair<GameObject, Properties> body in moving)
                AddRigidbody(body.Key != null ? body.Key : root, body.Value);
            marked.Clear();
            moving.Clear();
            materials.Clear();
        }

        static void AddRigidbody(GameObject node, Properties properties)
        {
            var body = node.AddComponent<Rigidbody>();
            body.isKinematic = (string)properties["hitscan_motion"] == "kinematic";
            if (properties.ContainsKey("hitscan_mass"))
                body.mass = System.Convert.ToSingle(properties["hitscan_mass"]);
        }

        // A primitive's mesh lies along its node's axes, so its bounds are its sizes, whatever
        // scale and axes the importer is set to.
        static Collider AddCollider(GameObject node, string shape, Mesh mesh)
        {
            Vector3 size = mesh.bounds.size;
            if (shape == "box")
            {
                var box = node.AddComponent<BoxCollider>();
                box.center = mesh.bounds.center;
                box.size = size;
                return box;
            }
            if (shape == "sphere")
            {
                var sphere = node.AddComponent<SphereCollider>();
                sphere.center = mesh.bounds.center;
                sphere.radius = size.x / 2;
                return sphere;
            }
            if (shape == "capsule")
            {
                int axis = size.y >= Mathf.Max(size.x, size.z) ? 1 : size.x > size.z ? 0 : 2;
                var capsule = node.AddComponent<CapsuleCollider>();
                capsule.center = mesh.bounds.center;
                capsule.direction = axis;
                capsule.height = size[axis];
                capsule.radius = size[(axis + 1) % 3] / 2;
                return capsule;
            }
            var triangles = node.AddComponent<MeshCollider>();
            triangles.convex = shape == "hull";
            triangles.sharedMesh = mesh;
            return triangles;
        }

        SurfaceMaterial MaterialFor(Properties properties)
        {
            string name = (string)properties["hitscan_material"];
            float friction = System.Convert.ToSingle(properties["hitscan_friction"]);
            float restitution = System.Convert.ToSingle(properties["hitscan_restitution"]);
            string key = System.FormattableString.Invariant($"Hitscan {name} {friction} {restitution}");
            SurfaceMaterial material;
            if (!materials.TryGetValue(key, out material))
            {
                material = materials[key] = new SurfaceMaterial(name);
                material.staticFriction = material.dynamicFriction = friction;
                material.bounciness = restitution;
                context.AddObjectToAsset(key, material);
            }
            return material;
        }
    }
}
